//! Lays out a picture: its title, axes and colour bar, around a frame that holds the data.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::{Axis, Direction};
use super::colours::ColourMap;
use super::extremes::Extremes;
use super::field::Field;
use super::image::{Area, Drawing, FONT, Image, Spot, load_font};
use super::labels;
use super::scale::Scale;
use crate::error::Result;

const TITLE_SIZE: f64 = 30.0;
const LABEL_SIZE: f64 = 25.0;
const TICK_SIZE: f64 = 22.0;

const MARGIN: u32 = 24;
const HEADING_HEIGHT: u32 = 104;
const FOOT_HEIGHT: u32 = 72;
const BAR_GAP: u32 = 36;
const BAR_WIDTH: u32 = 26;
const LEGEND_ROW: u32 = 32;
const LEGEND_LINE: u32 = 40;
const SHORTEST_BAR: u32 = 300;
const NARROWEST_PICTURE: u32 = 800;

const WIDE: [u32; 2] = [1024, 480];
const TALL: [u32; 2] = [620, 700];
const LARGEST_MAP: [f64; 2] = [1024.0, 768.0];
/// A domain that is more slender than this allows is stretched.
const THINNEST_MAP: f64 = 64.0;

pub(super) struct Figure {
    /// The horizontal scale and the vertical one.
    pub scales: [Scale; 2],
    /// The width and the height of the frame.
    pub size: [u32; 2],
    pub colours: ColourMap,
    /// The name and the colour of each line, if there are several.
    pub legend: Vec<(String, RGBColor)>,
    bars: Vec<ColourBar>,
    title: String,
}

struct ColourBar {
    scale: Scale,
    colours: ColourMap,
    extremes: Extremes,
}

impl Figure {
    /// A figure for a line along one axis, or for colours over two. `range` is the user's choice.
    pub fn new(field: &Field, axes: &[&Axis], extremes: Extremes, range: Option<[f64; 2]>) -> Self {
        let is_map = axes.iter().map(|axis| axis.direction).eq([Direction::X, Direction::Y]);
        let reach = |axis: &Axis| axis.span()[1].max(-axis.span()[0]);
        let furthest = |axis| if is_map { reach(axes[0]).max(reach(axes[1])) } else { reach(axis) };
        let positions = |axis| Scale::of_axis(axis, furthest(axis), field.epoch.as_deref());
        let values = |range| Scale::of_values(range, &field.name, field.units.as_deref());
        let (colours, line) = (ColourMap::new(extremes, range), range.unwrap_or(extremes.padded()));
        let (scales, size) = match *axes {
            [across, up] => ([across, up].map(positions), frame_size(across, up)),
            _ if axes[0].direction == Direction::Z => ([values(line), positions(axes[0])], TALL),
            _ => ([positions(axes[0]), values(line)], WIDE),
        };
        let bar = (axes.len() == 2).then(|| ColourBar {
            scale: values(colours.range),
            colours,
            extremes,
        });
        let title = labels::title(field, extremes);
        Self { scales, size, colours, legend: Vec::new(), bars: bar.into_iter().collect(), title }
    }

    /// Adds a bar of greys, for a `field` that lies under the figure's own. Gives those greys.
    pub fn underlay(&mut self, field: &Field, extremes: Extremes) -> ColourMap {
        let colours = ColourMap::new(extremes, None).in_greys();
        let scale = Scale::of_values(colours.range, &field.name, field.units.as_deref());
        self.bars.push(ColourBar { scale, colours, extremes });
        self.title += &format!(", over {}", field.long_name);
        colours
    }

    pub fn spot(&self, position: [f64; 2]) -> Spot {
        // The bound is far enough out to keep a line's slope, and keeps its arithmetic finite.
        [0, 1].map(|axis| self.scales[axis].fraction(position[axis]).clamp(-1e6, 1e6))
    }

    /// An empty frame, with faint lines at the ticks.
    pub fn grid(&self) -> Result<Image> {
        load_font()?;
        let mut frame = Image::white(self.size);
        frame.draw(|area| self.draw_axes(&mut ChartBuilder::on(area)))?;
        Ok(frame)
    }

    /// The whole picture around `frame`, with `place` under its title.
    pub fn around(&self, frame: &Image, place: &str) -> Result<Image> {
        load_font()?;
        let [width, height] = self.size;
        let (labels, bar_height) = (side_width(&self.scales[1], height), height.max(SHORTEST_BAR));
        let (left, top) = (MARGIN + labels, HEADING_HEIGHT);
        let room = |bar: &ColourBar| BAR_WIDTH + side_width(&bar.scale, bar_height);
        let bars = self.bars.iter().map(|bar| BAR_GAP + room(bar)).sum::<u32>();
        let names =
            self.legend.iter().map(|line| MARGIN + LEGEND_LINE + text_width(&line.0, TICK_SIZE));
        let right = left + width + names.fold(bars, u32::max).max(MARGIN) + MARGIN;
        let beside = bar_height.max(LEGEND_ROW * self.legend.len() as u32);
        let bottom = top + (height + FOOT_HEIGHT).max(beside) + MARGIN;
        let mut page = Image::white([right.max(NARROWEST_PICTURE), bottom]);
        page.draw(|page| {
            let part = |x: u32, size: (u32, u32)| page.clone().shrink((x, top), size);
            for (text, size, y) in [(&*self.title, TITLE_SIZE, 28), (place, LABEL_SIZE, 68)] {
                let (text, room) =
                    (text.replace(char::is_control, " "), page.dim_in_pixel().0 - left);
                page.draw_text(&text, &fitted(&text, size, room - MARGIN), (left as i32, y))?;
            }
            let area = part(MARGIN, (labels + width, height + FOOT_HEIGHT));
            let mut axes = ChartBuilder::on(&area);
            self.draw_axes(axes.y_label_area_size(labels).x_label_area_size(FOOT_HEIGHT))?;
            let area = part(left, (width, height));
            let inside =
                BitMapElement::with_ref((0, 0), (width, height), frame.pixels.as_flattened());
            area.draw(&inside.ok_or("the frame has the wrong size")?)?;
            outline(page, [left, top], self.size)?;
            let mut edge = left + width;
            for bar in &self.bars {
                bar.draw(page, edge + BAR_GAP, [room(bar), bar_height])?;
                edge += BAR_GAP + room(bar);
            }
            self.draw_legend(&part(edge + MARGIN, (right - edge - MARGIN, beside)))
        })?;
        Ok(page)
    }

    fn draw_legend(&self, area: &Area) -> Drawing {
        let lettering = TextStyle::from((FONT, TICK_SIZE)).pos(Pos::new(HPos::Left, VPos::Center));
        for (row, (name, colour)) in (0..).zip(&self.legend) {
            let (end, y) = (LEGEND_LINE as i32, (LEGEND_ROW * row + LEGEND_ROW / 2) as i32);
            area.draw(&Rectangle::new([(0, y - 2), (end - 8, y + 2)], colour.filled()))?;
            area.draw_text(name, &lettering, (end, y))?;
        }
        Ok(())
    }

    fn draw_axes(&self, chart: &mut ChartBuilder<BitMapBackend>) -> Drawing {
        let [across, up] = &self.scales;
        let is_clear = |most: &usize| {
            let ticks = across.ticks(*most);
            ticks.len().saturating_sub(1) as u32 * (widest(&ticks) + 30) <= self.size[0]
        };
        let columns =
            (2..=if self.size[0] < WIDE[0] { 10 } else { 13 }).rfind(is_clear).unwrap_or(1);
        let rows = most_ticks(self.size[1]);
        (chart.build_cartesian_2d(across.coordinates(), up.coordinates())?.configure_mesh())
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .set_all_tick_mark_size(7)
            .y_label_offset(3)
            .label_style((FONT, TICK_SIZE))
            .axis_desc_style((FONT, LABEL_SIZE))
            .x_desc(&across.label)
            .y_desc(&up.label)
            .x_labels(columns)
            .y_labels(rows)
            .x_label_formatter(&|x| across.tick(*x, columns))
            .y_label_formatter(&|y| up.tick(*y, rows))
            .draw()?;
        Ok(())
    }
}

impl ColourBar {
    fn draw(&self, page: &Area, left: u32, [room, height]: [u32; 2]) -> Drawing {
        let scale = &self.scale;
        let (area, rows) =
            (page.clone().shrink((left, HEADING_HEIGHT), (room, height)), most_ticks(height));
        let mut bar = ChartBuilder::on(&area)
            .right_y_label_area_size(room - BAR_WIDTH)
            .build_cartesian_2d(0.0..1.0, scale.coordinates())?;
        (bar.configure_mesh().disable_mesh().set_all_tick_mark_size(7).y_label_offset(3))
            .label_style((FONT, TICK_SIZE))
            .y_labels(rows)
            .y_label_formatter(&|y| scale.tick(*y, rows))
            .draw()?;
        let (width, last) = (BAR_WIDTH as i32, height as i32 - 1);
        for y in 0..=last {
            let colour = self.colours.colour(scale.value(1.0 - f64::from(y) / f64::from(last)));
            area.draw(&PathElement::new([(0, y), (width - 1, y)], colour))?;
        }
        outline(page, [left, HEADING_HEIGHT], [BAR_WIDTH, height])?;
        // A point on an end shows that some values lie beyond it.
        let ([low, high], x, y) = (scale.range, left as i32, HEADING_HEIGHT as i32);
        let [least, most] = self.extremes.whole.unwrap_or(scale.range);
        let ends = [(least < low, low, y + last + 2, 1), (most > high, high, y - 2, -1)];
        for (_, end, y, outward) in ends.into_iter().filter(|end| end.0) {
            let corners = [(x, y), (x + width, y), (x + width / 2, y + outward * width / 2)];
            page.draw(&Polygon::new(corners, self.colours.colour(end)))?;
        }
        let style = fitted(&scale.label, LABEL_SIZE, height).transform(FontTransform::Rotate270);
        let style = style.pos(Pos::new(HPos::Center, VPos::Bottom));
        Ok(area.draw_text(&scale.label, &style, (room as i32, last / 2))?)
    }
}

/// Draws a black line just outside a rectangle.
fn outline(page: &Area, corner: [u32; 2], size: [u32; 2]) -> Drawing {
    let [[x, y], [width, height]] = [corner, size].map(|pair| pair.map(|pixels| pixels as i32));
    Ok(page.draw(&Rectangle::new([(x - 1, y - 1), (x + width, y + height)], BLACK))?)
}

/// A map keeps its true shape, and so does a vertical slice that is not much wider than deep.
fn frame_size(across: &Axis, up: &Axis) -> [u32; 2] {
    let lengths = [across, up].map(Axis::span).map(|[low, high]| high - low);
    match (across.direction, up.direction) {
        (Direction::Time, _) | (_, Direction::Time) => WIDE,
        (_, Direction::Z) if !(0.5..=4.0).contains(&(lengths[0] / lengths[1])) => WIDE,
        _ => {
            let pixels_a_metre = (LARGEST_MAP[0] / lengths[0]).min(LARGEST_MAP[1] / lengths[1]);
            lengths.map(|length| (length * pixels_a_metre).max(THINNEST_MAP).round() as u32)
        }
    }
}

fn most_ticks(height: u32) -> usize {
    (height / 45).clamp(2, 10) as usize + 1
}

/// The room for the ticks, the numbers and the label beside a vertical scale.
fn side_width(scale: &Scale, height: u32) -> u32 {
    widest(&scale.ticks(most_ticks(height))) + 50
}

fn widest(ticks: &[String]) -> u32 {
    ticks.iter().map(|tick| text_width(tick, TICK_SIZE)).max().unwrap_or(0)
}

fn text_width(text: &str, size: f64) -> u32 {
    (FONT, size).into_font().box_size(text).map_or(0, |size| size.0)
}

/// Lettering of `size`, or down to half of that if `text` needs it to fit in `room`.
fn fitted(text: &str, size: f64, room: u32) -> TextStyle<'static> {
    let share = f64::from(room) / f64::from(text_width(text, size).max(1));
    (FONT, size * share.clamp(0.5, 1.0)).into_font().into()
}
