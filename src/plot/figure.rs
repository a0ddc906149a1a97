//! Lays out a picture: its axes, title and colour bar, around cells of colour or a line.

use super::axis::{Axis, Direction};
use super::canvas::{Anchor, Area, Canvas, fitted_size, text_width};
use super::colours::{BLACK, BLUE, ColourMap};
use super::field::Field;
use super::labels;
use super::scale::{Extremes, Scale, opened};
use super::selection::Selection;

const TITLE_SIZE: f32 = 30.0;
const LABEL_SIZE: f32 = 25.0;
const TICK_SIZE: f32 = 22.0;

const MARGIN: i32 = 24;
const GAP: i32 = 10;
const TICK_LENGTH: i32 = 7;
const LABEL_HEIGHT: i32 = 30;
const HEADING_HEIGHT: i32 = 104;
const FOOT_HEIGHT: i32 = 86;
const BAR_GAP: i32 = 36;
const BAR_WIDTH: i32 = 26;
const SHORTEST_BAR: i32 = 300;
const NARROWEST_PICTURE: i32 = 800;

const WIDE: [i32; 2] = [1024, 480];
const TALL: [i32; 2] = [620, 700];
const LARGEST_MAP: [f64; 2] = [1024.0, 768.0];
/// A domain that is more slender than this allows is stretched.
const THINNEST_MAP: f64 = 64.0;

/// A line with no more points than this has each of them marked.
const MOST_MARKERS: usize = 64;

enum Marks<'a> {
    Cells { across: &'a Axis, up: &'a Axis },
    Line { along: &'a Axis },
}

pub(super) struct Figure<'a> {
    marks: Marks<'a>,
    across: Scale,
    up: Scale,
    pub frame: Area,
    pub colours: ColourMap,
    /// All that is kept from one frame of an animation to the next.
    pub backdrop: Canvas,
}

impl<'a> Figure<'a> {
    pub fn new(selection: &Selection<'a>, extremes: Extremes, range: Option<[f64; 2]>) -> Self {
        let (field, drawn) = (selection.field, selection.drawn());
        if let [across, up] = drawn[..] {
            return Self::coloured(field, [across, up], extremes, range);
        }
        let (along, colours) = (drawn[0], ColourMap::new(extremes, range));
        let range = range.unwrap_or_else(|| padded(extremes));
        let values = Scale::of_values(range, &field.name, field.units.as_deref());
        let positions = Scale::of_axis(along, reach(along), field.epoch.as_deref());
        let (scales, size) = match along.direction {
            Direction::Z => ([values, positions], TALL),
            _ => ([positions, values], WIDE),
        };
        let mut figure = Self::lay_out(Marks::Line { along }, scales, size, MARGIN, colours);
        figure.draw_axes(&labels::title(field, extremes));
        figure
    }

    /// Two axes and a colour bar.
    pub fn coloured(
        field: &Field,
        [across, up]: [&'a Axis; 2],
        extremes: Extremes,
        range: Option<[f64; 2]>,
    ) -> Self {
        let is_map = (across.direction, up.direction) == (Direction::X, Direction::Y);
        let furthest = |axis| if is_map { reach(across).max(reach(up)) } else { reach(axis) };
        let scales =
            [across, up].map(|axis| Scale::of_axis(axis, furthest(axis), field.epoch.as_deref()));
        let colours = ColourMap::new(extremes, range);
        let scale = Scale::of_values(colours.range, &field.name, field.units.as_deref());
        let bar = ColourBar { scale, colours, extremes };
        let (marks, size) = (Marks::Cells { across, up }, frame_size(across, up));
        let mut figure = Self::lay_out(marks, scales, size, bar.width(size[1]), colours);
        bar.draw(&mut figure.backdrop, &figure.frame);
        figure.draw_axes(&labels::title(field, extremes));
        figure
    }

    /// The backdrop, with `place` under its title.
    pub fn headed(&self, place: &str) -> Canvas {
        let mut canvas = self.backdrop.clone();
        let size = fitted_size(place, LABEL_SIZE, self.heading_width());
        canvas.text(place, size, [self.frame.x.start, HEADING_HEIGHT - 30], Anchor::Start);
        canvas
    }

    /// Where a position is drawn, unless it is outside the axes by more than rounding, or NaN.
    pub fn pixel_in_frame(&self, [across, up]: [f64; 2]) -> Option<[f64; 2]> {
        let fractions = [self.across.fraction(across), self.up.fraction(up)];
        let is_inside = fractions.iter().all(|fraction| (-1e-3..=1.0 + 1e-3).contains(fraction));
        is_inside.then(|| [self.frame.x_at(fractions[0]), self.frame.y_at(fractions[1])])
    }

    pub fn draw(&self, values: &[f64], place: &str) -> Canvas {
        let mut canvas = self.headed(place);
        match self.marks {
            Marks::Cells { across, up } => self.draw_cells(&mut canvas, [across, up], values),
            Marks::Line { along } => self.draw_line(&mut canvas, along, values),
        }
        canvas
    }

    fn lay_out(
        marks: Marks<'a>,
        [across, up]: [Scale; 2],
        [width, height]: [i32; 2],
        room_on_the_right: i32,
        colours: ColourMap,
    ) -> Self {
        let left = MARGIN + upright_scale_width(&up, height);
        let frame = Area { x: left..left + width, y: HEADING_HEIGHT..HEADING_HEIGHT + height };
        let right = (frame.x.end + room_on_the_right + MARGIN).max(NARROWEST_PICTURE);
        let bottom = (frame.y.end + FOOT_HEIGHT).max(frame.y.start + SHORTEST_BAR + MARGIN);
        let backdrop = Canvas::new(right as u16, bottom as u16, colours.palette());
        Self { marks, across, up, frame, colours, backdrop }
    }

    fn heading_width(&self) -> i32 {
        i32::from(self.backdrop.width) - MARGIN - self.frame.x.start
    }

    fn draw_axes(&mut self, title: &str) {
        let title_size = fitted_size(title, TITLE_SIZE, self.heading_width());
        let Self { frame, backdrop: canvas, across, up, .. } = self;
        canvas.text(title, title_size, [frame.x.start, MARGIN + 12], Anchor::Start);

        // Cells will cover the grid lines, and a line will not.
        let (black, faint) = (BLACK.shade(1.0), BLACK.shade(0.1));
        for (fraction, text) in level_ticks(across, frame.width()) {
            let x = tick_column(frame, fraction);
            canvas.fill(x..x + 1, frame.y.clone(), faint);
            canvas.fill(x..x + 1, frame.y.end..frame.y.end + TICK_LENGTH, black);
            canvas.text(&text, TICK_SIZE, [x, frame.y.end + 23], Anchor::Middle);
        }
        for (fraction, text) in upright_ticks(up, frame.height()) {
            let y = tick_row(frame, fraction);
            canvas.fill(frame.x.clone(), y..y + 1, faint);
            canvas.fill(frame.x.start - TICK_LENGTH..frame.x.start, y..y + 1, black);
            canvas.text(&text, TICK_SIZE, [frame.x.start - TICK_LENGTH - 5, y], Anchor::End);
        }
        canvas.outline(frame);
        let [x, y] = [frame.x_at(0.5), frame.y_at(0.5)].map(|middle| middle as i32);
        canvas.text(&across.label, LABEL_SIZE, [x, frame.y.end + 57], Anchor::Middle);
        canvas.text(&up.label, LABEL_SIZE, [MARGIN + LABEL_HEIGHT / 3, y], Anchor::Upright);
    }

    fn draw_cells(&self, canvas: &mut Canvas, axes: [&Axis; 2], values: &[f64]) {
        let cells = |axis: &Axis, scale: &Scale, pixels: i32| -> Vec<usize> {
            let centre = |pixel| scale.value((f64::from(pixel) + 0.5) / f64::from(pixels));
            (0..pixels).map(|pixel| axis.cell_at(centre(pixel))).collect()
        };
        let columns = cells(axes[0], &self.across, self.frame.width());
        let rows = cells(axes[1], &self.up, self.frame.height());
        for (y, row) in self.frame.y.clone().rev().zip(rows) {
            for (x, column) in self.frame.x.clone().zip(&columns) {
                canvas.set(x, y, self.colours.colour(values[row * axes[0].len() + column]));
            }
        }
    }

    fn draw_line(&self, canvas: &mut Canvas, along: &Axis, values: &[f64]) {
        // Far enough out of the frame to keep the slope, and near enough to be squared.
        let bounded = |fraction: f64| fraction.clamp(-1e6, 1e6);
        let pixel = |index: usize| {
            let value = *values.get(index).filter(|value| value.is_finite())?;
            let [x, y] = match along.direction {
                Direction::Z => [value, along.points[index]],
                _ => [along.points[index], value],
            };
            let [x, y] = [self.across.fraction(x), self.up.fraction(y)].map(bounded);
            Some([self.frame.x_at(x), self.frame.y_at(y)])
        };
        for index in 0..values.len() {
            let Some(here) = pixel(index) else { continue };
            let (previous, next) = (pixel(index.wrapping_sub(1)), pixel(index + 1));
            if let Some(next) = next {
                canvas.stroke([here, next], 1.3, BLUE, &self.frame);
            }
            if values.len() <= MOST_MARKERS || previous.or(next).is_none() {
                canvas.stroke([here, here], 3.5, BLUE, &self.frame);
            }
        }
    }
}

struct ColourBar {
    scale: Scale,
    colours: ColourMap,
    extremes: Extremes,
}

impl ColourBar {
    fn width(&self, frame_height: i32) -> i32 {
        BAR_GAP + BAR_WIDTH + upright_scale_width(&self.scale, frame_height.max(SHORTEST_BAR))
    }

    fn draw(&self, canvas: &mut Canvas, frame: &Area) {
        let (left, bottom) = (frame.x.end + BAR_GAP, frame.y.start + SHORTEST_BAR);
        let bar = Area { x: left..left + BAR_WIDTH, y: frame.y.start..frame.y.end.max(bottom) };
        for y in bar.y.clone() {
            let fraction = f64::from(bar.y.end - 1 - y) / f64::from(bar.height() - 1);
            canvas.fill(bar.x.clone(), y..y + 1, self.colours.colour(self.scale.value(fraction)));
        }
        canvas.outline(&bar);
        // A point on an end shows that some values lie beyond it.
        let [low, high] = self.scale.range;
        let [least, most] = self.extremes.0.unwrap_or([low, high]);
        let ends = [(least < low, low, bar.y.end, 1), (most > high, high, bar.y.start - 1, -1)];
        for (_, end, base, outward) in ends.into_iter().filter(|end| end.0) {
            for step in 1..=BAR_WIDTH / 2 {
                let (x, y) = (bar.x.start + step - 1..bar.x.end - step + 1, base + outward * step);
                canvas.fill(x, y..y + 1, self.colours.colour(end));
            }
        }
        for (fraction, text) in upright_ticks(&self.scale, bar.height()) {
            let y = tick_row(&bar, fraction);
            canvas.fill(bar.x.end..bar.x.end + TICK_LENGTH, y..y + 1, BLACK.shade(1.0));
            canvas.text(&text, TICK_SIZE, [bar.x.end + TICK_LENGTH + 5, y], Anchor::Start);
        }
        let x = frame.x.end + self.width(frame.height()) - LABEL_HEIGHT / 3;
        let size = fitted_size(&self.scale.label, LABEL_SIZE, bar.height());
        canvas.text(&self.scale.label, size, [x, bar.y_at(0.5) as i32], Anchor::Upright);
    }
}

/// How far an axis goes from zero.
fn reach(axis: &Axis) -> f64 {
    let [low, high] = axis.span();
    high.max(-low)
}

/// A map keeps its true shape, and so does a vertical slice that is not much wider than deep.
fn frame_size(across: &Axis, up: &Axis) -> [i32; 2] {
    let lengths = [across, up].map(Axis::span).map(|[low, high]| high - low);
    let is_true_to_shape = match (across.direction, up.direction) {
        (Direction::Time, _) | (_, Direction::Time) => false,
        (_, Direction::Z) => (0.5..=4.0).contains(&(lengths[0] / lengths[1])),
        _ => true,
    };
    if !is_true_to_shape {
        return WIDE;
    }
    let pixels_a_metre = (LARGEST_MAP[0] / lengths[0]).min(LARGEST_MAP[1] / lengths[1]);
    lengths.map(|length| (length * pixels_a_metre).max(THINNEST_MAP).round() as i32)
}

/// Keeps a line clear of the frame.
fn padded(extremes: Extremes) -> [f64; 2] {
    let [low, high] = opened(extremes.0.unwrap_or_default());
    [low - 0.05 * (high - low), high + 0.05 * (high - low)]
}

/// Ticks at the ends fall on the outline, which is a pixel outside the area.
fn tick_row(area: &Area, fraction: f64) -> i32 {
    (area.y_at(fraction) - fraction).round() as i32
}

fn tick_column(area: &Area, fraction: f64) -> i32 {
    (area.x_at(fraction) + fraction - 1.0).round() as i32
}

fn upright_ticks(scale: &Scale, height: i32) -> Vec<(f64, String)> {
    scale.ticks((height / 45).clamp(2, 10) as usize)
}

/// As many as have room for their text.
fn level_ticks(scale: &Scale, width: i32) -> Vec<(f64, String)> {
    let fit = |ticks: &Vec<(f64, String)>| match &ticks[..] {
        [first, second, ..] => {
            (second.0 - first.0) * f64::from(width) >= f64::from(widest(ticks) + 3 * GAP)
        }
        _ => true,
    };
    let most = if width >= WIDE[0] { 12 } else { 9 };
    (1..=most).rev().map(|intervals| scale.ticks(intervals)).find(fit).unwrap_or_default()
}

/// The room for the ticks, numbers and label beside an upright axis.
fn upright_scale_width(scale: &Scale, height: i32) -> i32 {
    TICK_LENGTH + widest(&upright_ticks(scale, height)) + GAP + LABEL_HEIGHT
}

fn widest(ticks: &[(f64, String)]) -> i32 {
    ticks.iter().map(|tick| text_width(&tick.1, TICK_SIZE)).max().unwrap_or(0)
}
