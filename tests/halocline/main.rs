//! Tests through the public API and the command. One binary, since each takes long to link.

#[macro_use]
mod support;

mod agreement;
mod bad_input;
mod command;
mod faults;
mod input_files;
mod oceananigans;
mod physics;
mod stepping;
mod walls;
