//! A NetCDF variable on a regular grid, as a table. A large one is read as the run goes.

use std::ops::Range;
use std::path::PathBuf;

use super::gridded::{Gridded, Line, MOST_HELD, bridge_gaps, size_of_all};
use super::netcdf::{open_selected, path_of, warn_of_adjusted};
use super::request::TableFile;
use super::source::ColumnSource;
use crate::error::{Error, Result};
use crate::formula::Records;
use crate::human;
use crate::input::arrangement::gather;
use crate::input::coordinate::{Ascending, Placed};
use crate::input::gaps::{is_fill, stray_marker};
use crate::input::netcdf_file::NetCdfFile;

/// About how many values of a large table are read at once.
const BLOCK_VALUES: usize = 1 << 21;

/// All that it takes to open the file again, and to read some records.
struct Reader {
    path: PathBuf,
    variable: String,
    picks: Vec<(String, usize)>,
    /// The dimension of each coordinate, and the order of its points.
    axes: Vec<(String, Ascending)>,
}

impl TableFile<'_> {
    /// Gives `None` unless each coordinate lies along a dimension of its own.
    pub(super) fn read_regular(&self, source: &ColumnSource) -> Result<Option<Gridded>> {
        let (file, variable) = (open_selected(source, self)?, self.column);
        let (variable, mut axes) = (path_of(source, &file, variable)?, Vec::new());
        let (mut coordinates, mut lines) = (Vec::new(), Vec::new());
        for name in self.by {
            let by = file.variable(&path_of(source, &file, name)?)?;
            let [(dimension, _)] = &file.long(&by)[..] else { return Ok(None) };
            if axes.iter().any(|(other, _)| other == dimension) {
                return Ok(None);
            }
            axes.push((dimension.clone(), by));
        }
        let values = file.variable(&variable)?;
        let long = file.long(&values);
        if long.len() != axes.len() || !axes.iter().all(|axis| long.iter().any(|it| it.0 == axis.0))
        {
            return Ok(None);
        }
        let mut sorted = Vec::new();
        for (dimension, by) in axes {
            let by = file.coordinate(&by)?;
            let placed = self.place(&by)?;
            let ascending = by.ascending(&placed.points)?;
            lines.push(Line::new(&by, ascending.points.clone())?);
            coordinates.push(Placed { points: ascending.points.clone(), ..placed });
            sorted.push((dimension, ascending));
        }
        let (count, each) = (lines[0].points.len(), size_of_all(&lines[1..]));
        if each > MOST_HELD {
            let most = human::count(MOST_HELD as u64);
            let complaint = format!("has over {most} values for each `{}`", self.by[0]);
            return Err(file
                .error(&values, complaint)
                .help("cut it down to the region of the run"));
        }
        let path = std::path::absolute(source.path).map_err(|error| source.unreadable(error))?;
        let reader = Reader { path, variable, picks: file.picks.clone(), axes: sorted };
        let is_held = size_of_all(&lines) <= MOST_HELD;
        let mut first = reader.read(0..if is_held { count } else { 1 })?;
        let mut warnings = Vec::from_iter(stray_marker(&first).map(|at| {
            let (name, marker) = (self.column, first[at]);
            format!(
                "`{name}` in {} holds {marker}, which may mark a gap; it is used as a number",
                file.name
            )
        }));
        let bridges_gaps = self.bridges_gaps;
        let records = if is_held {
            warnings.extend(warn_of_adjusted(&file, &values));
            if bridges_gaps {
                bridge_gaps(&mut first, &lines);
            }
            Records::held(&first, count)
        } else {
            Records::streamed(count, (BLOCK_VALUES / each).max(1), move |records| {
                let mut values = reader.read(records)?;
                if bridges_gaps {
                    bridge_gaps(&mut values, &lines[1..]);
                }
                Ok(values)
            })
        };
        Ok(Some(Gridded { coordinates, records, warnings }))
    }
}

impl Reader {
    /// Some records, with the table's last coordinate changing fastest.
    fn read(&self, records: Range<usize>) -> Result<Vec<f64>> {
        let unreadable =
            |cause| Error::input(format!("{} cannot be read: {cause}", self.path.display()));
        let mut file = NetCdfFile::open(&self.path, &self.variable, unreadable)?;
        file.picks.clone_from(&self.picks);
        let variable = file.variable(&self.variable)?;
        let mut axes = self.axes.clone();
        axes[0].1.indices = axes[0].1.indices[records].into();
        let span =
            |name: &str| axes.iter().find(|axis| axis.0 == name).map_or(0..1, |axis| axis.1.span());
        let block = file.read(&variable, |along| span(&along.name()))?.numbers;
        let (long, mut offsets) = (file.long(&variable), [vec![0], vec![0], vec![0]]);
        if long.iter().map(|along| span(&along.0).len()).product::<usize>() != block.len()
            || long.len() != axes.len()
        {
            return Err(file.error(&variable, "has changed since the run began"));
        }
        for (offsets, (name, ascending)) in offsets.iter_mut().zip(axes.iter().rev()) {
            let faster = long.iter().rev().take_while(|along| along.0 != *name);
            *offsets = ascending.offsets(faster.map(|along| span(&along.0).len()).product());
        }
        let mut values = gather(&block, &offsets);
        let gaps = values.iter_mut().filter(|value| is_fill(**value));
        gaps.for_each(|value| *value = f64::NAN);
        Ok(values)
    }
}
