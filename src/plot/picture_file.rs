//! Writes a PNG or a GIF, whole or not at all, and only ever in place of another picture.

use std::fmt::Display;
use std::fs::{File, Permissions};
use std::io::{BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Request;
use super::canvas::Canvas;
use super::field::Field;
use crate::error::{Error, Result};

const ANOTHER_PATH: &str = "choose another path with --output";
const SIGNATURES: [&[u8]; 3] = [b"\x89PNG\r\n", b"GIF87a", b"GIF89a"];

// In hundredths of a second. Browsers slow down frames that are much shorter than the shortest.
const ANIMATION_LENGTH: usize = 800;
const SHORTEST_FRAME: usize = 4;
const LONGEST_FRAME: usize = 40;
const LAST_FRAME: u16 = 150;

pub(super) struct PictureFile {
    pub path: PathBuf,
    is_animated: bool,
}

impl PictureFile {
    pub fn choose(field: &Field, request: &Request) -> Result<Self> {
        let ending = if request.animate { "gif" } else { "png" };
        let mut name = field.source.path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("_{}.{ending}", field.name));
        let path = match &request.output {
            None => field.source.path.with_file_name(name),
            Some(folder) if folder.is_dir() || folder.to_string_lossy().ends_with('/') => {
                folder.join(name)
            }
            Some(path) => path.clone(),
        };
        if !path.extension().is_some_and(|given| given.eq_ignore_ascii_case(ending)) {
            return Err(Error::input(format!("{} does not end in .{ending}", path.display()))
                .help("a picture is a .png, and with --animate a .gif"));
        }
        if path.symlink_metadata().is_ok() && !is_picture(&path) {
            let message = format!("{} exists, and is not a picture", path.display());
            return Err(Error::input(message).help(ANOTHER_PATH));
        }
        Ok(Self { path, is_animated: request.animate })
    }

    pub fn write_frames(
        &self,
        first: Canvas,
        rest: impl ExactSizeIterator<Item = Result<Canvas>>,
    ) -> Result<()> {
        if self.is_animated { self.write_animation(first, rest) } else { self.write_still(&first) }
    }

    fn write_still(&self, canvas: &Canvas) -> Result<()> {
        self.write(|file| {
            let mut encoder = png::Encoder::new(file, canvas.width.into(), canvas.height.into());
            encoder.set_color(png::ColorType::Indexed);
            encoder.set_palette(&canvas.palette);
            encoder.set_filter(png::Filter::Up);
            let mut writer = encoder.write_header().map_err(|error| self.failed(error))?;
            let written = writer.write_image_data(&canvas.pixels);
            written.and_then(|()| writer.finish()).map_err(|error| self.failed(error))
        })
    }

    fn write_animation(
        &self,
        first: Canvas,
        rest: impl ExactSizeIterator<Item = Result<Canvas>>,
    ) -> Result<()> {
        let last = rest.len();
        let delay = (ANIMATION_LENGTH / (last + 1)).clamp(SHORTEST_FRAME, LONGEST_FRAME) as u16;
        self.write(|file| {
            let failed = |error| self.failed(error);
            let mut encoder = gif::Encoder::new(file, first.width, first.height, &first.palette)
                .map_err(failed)?;
            encoder.set_repeat(gif::Repeat::Infinite).map_err(failed)?;
            for (index, canvas) in [Ok(first)].into_iter().chain(rest).enumerate() {
                let Canvas { width, height, pixels, .. } = canvas?;
                let mut frame = gif::Frame::from_indexed_pixels(width, height, pixels, None);
                frame.delay = if index == last { LAST_FRAME } else { delay };
                encoder.write_frame(&frame).map_err(failed)?;
            }
            encoder.into_inner().map(drop).map_err(failed)
        })
    }

    fn write(&self, encode: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let unusable = |error: std::io::Error| {
            Error::input(format!("cannot write to {}: {error}", self.path.display()))
                .help(ANOTHER_PATH)
        };
        let folder = self.path.parent().unwrap_or(Path::new(""));
        std::fs::create_dir_all(folder).map_err(unusable)?;
        // A temporary file would otherwise be for its owner alone, whatever the umask.
        let shared = Permissions::from_mode(0o666);
        let draft = tempfile::Builder::new().permissions(shared).tempfile_in(folder);
        let draft = draft.map_err(|error| unusable(error.kind().into()))?;
        let mut buffered = BufWriter::new(draft.as_file());
        encode(&mut buffered)?;
        buffered.into_inner().map_err(|error| self.failed(error))?;
        draft.persist(&self.path).map(drop).map_err(|failure| unusable(failure.error))
    }

    fn failed(&self, error: impl Display) -> Error {
        Error::other(format!("cannot write {}: {error}", self.path.display()))
            .help("check the free space or quota")
    }
}

fn is_picture(path: &Path) -> bool {
    let mut start = [0; 6];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && SIGNATURES.contains(&&start[..])
}
