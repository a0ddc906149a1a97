//! Pixels, counted from the top left, with smooth lines and text on a white ground.

use std::ops::Range;
use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, Glyph, ScaleFont, point};

use super::colours::{BLACK, Colour, Ink, WHITE};

static FONT: LazyLock<FontRef> = LazyLock::new(|| {
    FontRef::try_from_slice(dejavu::sans::regular()).expect("the embedded font is valid")
});

/// The height of a digit, as a share of the size of the text.
const DIGIT_HEIGHT: f32 = 0.63;

#[derive(Clone)]
pub(super) struct Area {
    pub x: Range<i32>,
    pub y: Range<i32>,
}

impl Area {
    pub fn width(&self) -> i32 {
        self.x.end - self.x.start
    }

    pub fn height(&self) -> i32 {
        self.y.end - self.y.start
    }

    pub fn x_at(&self, fraction: f64) -> f64 {
        f64::from(self.x.start) + fraction * f64::from(self.width())
    }

    /// The fraction is measured up from the bottom.
    pub fn y_at(&self, fraction: f64) -> f64 {
        f64::from(self.y.end) - fraction * f64::from(self.height())
    }
}

/// How a text lies against its point, which is at half its height.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
    /// It reads upward, and is centred.
    Upright,
}

#[derive(Clone)]
pub(super) struct Canvas {
    pub width: u16,
    pub height: u16,
    pub pixels: Vec<Colour>,
    pub palette: Vec<u8>,
}

impl Canvas {
    pub fn new(width: u16, height: u16, palette: Vec<u8>) -> Self {
        let pixels = vec![WHITE; usize::from(width) * usize::from(height)];
        Self { width, height, pixels, palette }
    }

    pub fn fill(&mut self, x: Range<i32>, y: Range<i32>, colour: Colour) {
        for row in y {
            x.clone().for_each(|column| self.set(column, row, colour));
        }
    }

    pub fn set(&mut self, x: i32, y: i32, colour: Colour) {
        if let Some(pixel) = self.pixel(x, y) {
            *pixel = colour;
        }
    }

    /// A black line just outside `area`.
    pub fn outline(&mut self, Area { x, y }: &Area) {
        for row in [y.start - 1, y.end] {
            self.fill(x.start - 1..x.end + 1, row..row + 1, BLACK.shade(1.0));
        }
        for column in [x.start - 1, x.end] {
            self.fill(column..column + 1, y.clone(), BLACK.shade(1.0));
        }
    }

    /// A segment with round ends, as far as it lies `within` an area.
    pub fn stroke(&mut self, [from, to]: [[f64; 2]; 2], radius: f64, ink: Ink, within: &Area) {
        let near = |axis: usize, limits: &Range<i32>| {
            let low = (from[axis].min(to[axis]) - radius - 1.0) as i32;
            let high = (from[axis].max(to[axis]) + radius + 2.0) as i32;
            low.max(limits.start)..high.min(limits.end)
        };
        let [run, rise] = [to[0] - from[0], to[1] - from[1]];
        let length_squared = (run * run + rise * rise).max(f64::MIN_POSITIVE);
        for y in near(1, &within.y) {
            for x in near(0, &within.x) {
                let [dx, dy] = [f64::from(x) + 0.5 - from[0], f64::from(y) + 0.5 - from[1]];
                let along = ((dx * run + dy * rise) / length_squared).clamp(0.0, 1.0);
                let distance = ((dx - along * run).powi(2) + (dy - along * rise).powi(2)).sqrt();
                self.darken(x, y, ink, radius + 0.5 - distance);
            }
        }
    }

    pub fn text(&mut self, text: &str, size: f32, [x, y]: [i32; 2], anchor: Anchor) {
        let (glyphs, width) = typeset(text, size);
        let start = match anchor {
            Anchor::Start => 0,
            Anchor::Middle | Anchor::Upright => -width / 2,
            Anchor::End => -width,
        };
        let baseline = (0.5 * DIGIT_HEIGHT * size).round() as i32;
        for outline in glyphs.into_iter().filter_map(|glyph| FONT.outline_glyph(glyph)) {
            let corner = outline.px_bounds().min;
            outline.draw(|column, row, coverage| {
                let along = start + corner.x as i32 + column as i32;
                let down = baseline + corner.y as i32 + row as i32;
                match anchor {
                    Anchor::Upright => self.darken(x + down, y - along, BLACK, coverage.into()),
                    _ => self.darken(x + along, y + down, BLACK, coverage.into()),
                }
            });
        }
    }

    fn darken(&mut self, x: i32, y: i32, ink: Ink, strength: f64) {
        if strength > 0.05
            && let Some(pixel) = self.pixel(x, y)
        {
            *pixel = ink.shade(strength).max(*pixel);
        }
    }

    fn pixel(&mut self, x: i32, y: i32) -> Option<&mut Colour> {
        let width = usize::from(self.width);
        let column = usize::try_from(x).ok().filter(|column| *column < width)?;
        self.pixels.get_mut(usize::try_from(y).ok()? * width + column)
    }
}

pub(super) fn text_width(text: &str, size: f32) -> i32 {
    typeset(text, size).1
}

/// The largest size up to `size` at which `text` fits in `room`.
pub(super) fn fitted_size(text: &str, size: f32, room: i32) -> f32 {
    size * (room as f32 / text_width(text, size).max(1) as f32).clamp(0.5, 1.0)
}

fn typeset(text: &str, size: f32) -> (Vec<Glyph>, i32) {
    let font = FONT.as_scaled(size);
    let (mut glyphs, mut caret) = (Vec::<Glyph>::new(), 0.0);
    for character in text.chars() {
        let id = font.glyph_id(if character.is_control() { ' ' } else { character });
        caret += glyphs.last().map_or(0.0, |previous| font.kern(previous.id, id));
        glyphs.push(id.with_scale_and_position(size, point(caret, 0.0)));
        caret += font.h_advance(id);
    }
    (glyphs, caret.ceil() as i32)
}
