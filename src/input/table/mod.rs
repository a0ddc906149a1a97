//! Named columns of a text table or a NetCDF file: a profile, a time series, maps, or particles.

mod delimited;
mod file;
mod formats;
mod gridded;
mod header;
mod label;
mod netcdf;
mod netcdf_records;
mod number;
mod particles;
mod raw;
mod request;
mod rows;
mod series;
mod source;
#[cfg(test)]
mod tests;

pub(crate) use particles::read_columns;
pub(crate) use request::TableFile;
