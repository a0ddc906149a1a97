//! A dataset of a plain HDF5 file, such as a checkpoint.

use std::ops::Range;

use hdf5::types::{FixedAscii, TypeDescriptor, VarLenAscii, VarLenUnicode};

use super::arrangement::Dimension;
use super::encoding::{Attribute, Encoding, Storage};
use super::saved_run::{SavedGrid, SavedRun};
use crate::error::Result;
use crate::model::{FileVariable, Pick};

pub(super) struct Hdf5Source {
    file: hdf5::File,
    dataset: hdf5::Dataset,
    encoding: Encoding,
    /// The grid, if the dataset is a field of a checkpoint.
    pub grid: Option<SavedGrid>,
}

impl Hdf5Source {
    /// Gives `None` if the file is not HDF5, or is NetCDF-4, whose named dimensions say more.
    pub fn open(origin: &FileVariable) -> Result<Option<Self>> {
        let Ok(file) = hdf5::File::open(&origin.path) else { return Ok(None) };
        let dataset = file.dataset(&origin.variable).map_err(|_| {
            origin.error("does not exist").suggest(&origin.variable, dataset_names(&file, 3))
        })?;
        if is_netcdf(&file, &dataset) {
            return Ok(None);
        }
        if let Some((key, _)) = origin.select.first() {
            let help = "plain HDF5 does not name its dimensions";
            return Err(origin.error(format!("has no dimension `{key}` to select")).help(help));
        }
        let attribute = |name: &str| plain(&dataset.attr(name).ok()?);
        let bits = match dataset.dtype().and_then(|kind| kind.to_descriptor()) {
            Ok(kind @ (TypeDescriptor::Integer(_) | TypeDescriptor::Unsigned(_))) => {
                Some(8 * kind.size() as i32)
            }
            _ => None,
        };
        let storage = Storage { bits, default_fill: None };
        let encoding = Encoding::new(|complaint| origin.error(complaint), attribute, storage)?;
        let grid = SavedGrid::of_checkpoint(&file, &origin.variable, &dataset.shape());
        let source = Self { file, dataset, encoding, grid };
        source.check_time(origin).map(|()| Some(source))
    }

    /// A checkpoint has one record, whose time is an attribute of the file.
    fn check_time(&self, origin: &FileVariable) -> Result<()> {
        let time = self.file.attr("time").and_then(|time| time.read_scalar::<f64>());
        match (origin.time, time) {
            (Some(Pick::Number(wanted)), Ok(time)) => {
                let is_then = (time - wanted).abs() <= 1e-12 * wanted.abs();
                let other = || origin.error(format!("is at {time} s, not {wanted} s"));
                is_then.then_some(()).ok_or_else(other)
            }
            (Some(Pick::Date(_)), Ok(_)) => {
                Err(origin.error("has one record, and no dates").help("leave `time` out"))
            }
            _ => origin.check_has_no_time(),
        }
    }

    pub fn dimensions(&self, origin: &FileVariable) -> Vec<Dimension> {
        match &self.grid {
            Some(grid) => grid.dimensions(origin),
            None => self.dataset.shape().into_iter().map(Dimension::unnamed).collect(),
        }
    }

    pub fn saved_run(&self, origin: &FileVariable) -> Option<SavedRun> {
        self.grid.as_ref().and(SavedRun::of_checkpoint(&self.file, &origin.variable))
    }

    pub fn read(&self, origin: &FileVariable, extents: Vec<Range<usize>>) -> Result<Vec<f64>> {
        let slices: Vec<hdf5::SliceOrIndex> = extents.iter().cloned().map(Into::into).collect();
        let array =
            self.dataset.read_slice::<f64, _, ndarray::IxDyn>(hdf5::Hyperslab::from(slices));
        let mut values =
            array.map_err(|error| origin.unreadable(error))?.into_raw_vec_and_offset().0;
        self.encoding.decode(&mut values);
        self.grid.iter().for_each(|grid| grid.mark_solid(&extents, &mut values));
        Ok(values)
    }
}

/// Before version 4.4.1, NetCDF left no mark of its own, but it gave every dimension a scale.
fn is_netcdf(file: &hdf5::File, dataset: &hdf5::Dataset) -> bool {
    let has_every_scale = || {
        let scales = dataset.attr("DIMENSION_LIST").and_then(|list| list.read_raw::<Scales>());
        scales.is_ok_and(|scales| scales.iter().all(|attached| !attached.is_empty()))
    };
    let is_marked =
        file.attr("_NCProperties").is_ok() || dataset.attr("_Netcdf4Coordinates").is_ok();
    dataset.attr("DIMENSION_LIST").is_ok() && (is_marked || has_every_scale())
}

/// The scales that are attached to one dimension.
type Scales = hdf5::types::VarLenArray<hdf5::ObjectReference1>;

fn plain(attribute: &hdf5::Attribute) -> Option<Attribute> {
    Some(match attribute.dtype().ok()?.to_descriptor().ok()? {
        TypeDescriptor::Float(_) => Attribute::Floats(attribute.read_raw().ok()?),
        TypeDescriptor::VarLenUnicode => {
            Attribute::Text(attribute.read_raw::<VarLenUnicode>().ok()?.first()?.to_string())
        }
        TypeDescriptor::VarLenAscii => lossy(attribute.read_raw::<VarLenAscii>().ok()?.first()?),
        TypeDescriptor::FixedAscii(_) => {
            lossy(attribute.read_raw::<FixedAscii<64>>().ok()?.first()?)
        }
        _ => Attribute::Integers(attribute.read_raw().unwrap_or_default()),
    })
}

fn lossy(text: &impl AsRef<[u8]>) -> Attribute {
    Attribute::Text(String::from_utf8_lossy(text.as_ref()).into())
}

/// The paths of the datasets in a group, and in those up to `depth` below it.
fn dataset_names(group: &hdf5::Group, depth: usize) -> Vec<String> {
    let datasets = group.datasets().unwrap_or_default();
    let own = datasets.iter().map(|dataset| dataset.name().trim_start_matches('/').to_owned());
    let groups = if depth > 0 { group.groups().unwrap_or_default() } else { Vec::new() };
    own.chain(groups.iter().flat_map(|inner| dataset_names(inner, depth - 1))).collect()
}
