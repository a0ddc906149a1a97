use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use halocline::{Backend, Case, FieldArray, Precision, Simulation};

/// Makes each function a test on the CPU, and one on the GPU that is skipped unless asked for.
macro_rules! on_both_backends {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            fn cpu() {
                super::$name(halocline::Backend::Cpu);
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu() {
                super::$name(halocline::Backend::Gpu);
            }
        }
    )*};
}

pub const SCHEMES: [&str; 7] =
    ["centered2", "centered4", "upwind1", "upwind3", "upwind5", "weno5", "weno9"];

/// Each precision, with its machine epsilon.
pub const PRECISIONS: [(Precision, f64); 2] =
    [(Precision::F64, f64::EPSILON), (Precision::F32, f32::EPSILON as f64)];

pub fn with(case: Case, overrides: &[(&str, &str)]) -> Case {
    overrides.iter().try_fold(case, |case, (key, value)| case.set(key, value)).unwrap()
}

pub fn eady(overrides: &[(&str, &str)]) -> Case {
    with(Case::example("eady").unwrap(), overrides)
}

pub fn case(text: &str) -> Case {
    Case::from_toml(text).unwrap()
}

/// A single column, of so many cells of a metre each.
pub fn water_column(cells: usize, rest: &str) -> String {
    format!(
        "grid = {{ size = [1, 1, {cells}], x = [0, 1], y = [0, 1], z = [-{cells}, 0] }}\n{rest}"
    )
}

/// Runs the text of a case with the command, beside some other files. Its output goes to `case/`.
pub fn run_text(
    text: &str,
    others: &[(&str, &str)],
    backend: Backend,
) -> (tempfile::TempDir, Finished) {
    let all = others.iter().copied().chain([("case.toml", text)]);
    let folder = folder_of(&all.map(|(name, text)| (name.into(), text.into())).collect());
    let finished = halocline(folder.path(), &["run", "case.toml", backend_flag(backend)]);
    (folder, finished)
}

pub fn build(case: &Case, backend: Backend, precision: Precision) -> Simulation {
    Simulation::builder(case).backend(backend).precision(precision).build().unwrap()
}

pub fn run(case: &Case, backend: Backend, precision: Precision) -> Simulation {
    let mut simulation = build(case, backend, precision);
    simulation.run().unwrap();
    simulation
}

/// Runs a case for its files.
pub fn recorded(case: &Case, backend: Backend, precision: Precision) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let builder = Simulation::builder(case).backend(backend).precision(precision);
    builder.output(folder.path()).build().unwrap().run().unwrap();
    folder
}

pub fn values(simulation: &mut Simulation, name: &str) -> Vec<f64> {
    simulation.field(name).unwrap().values().to_vec()
}

pub fn bits(simulation: &mut Simulation, names: &[&str]) -> Vec<u64> {
    names.iter().flat_map(|name| values(simulation, name)).map(f64::to_bits).collect()
}

/// The largest magnitude. Unlike `f64::max`, it cannot pass over a NaN.
pub fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).inspect(|value| assert!(value.is_finite())).fold(0.0, f64::max)
}

pub fn largest_difference(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    largest(a.iter().zip(b).map(|(a, b)| a - b))
}

/// max|difference| / max|reference|, or 0 if they are equal.
pub fn relative_error(tested: &[f64], reference: &[f64]) -> f64 {
    let difference = largest_difference(tested, reference);
    if difference == 0.0 { 0.0 } else { difference / largest(reference.iter().copied()) }
}

/// A function of (x, y, z) at the points of a field.
pub fn at_points(field: &FieldArray, function: impl Fn(f64, f64, f64) -> f64) -> Vec<f64> {
    let rows = field.z().iter().flat_map(|z| field.y().iter().map(move |y| (*y, *z)));
    rows.flat_map(|(y, z)| field.x().iter().map(move |x| (*x, y, z)))
        .map(|(x, y, z)| function(x, y, z))
        .collect()
}

/// Why a case cannot be built.
pub fn refusal(case: &Case) -> String {
    let error = Simulation::builder(case).backend(Backend::Cpu).build().unwrap_err();
    assert_eq!(error.kind(), halocline::ErrorKind::Input, "{error}");
    error.to_string()
}

pub fn read_variable(path: &Path, name: &str) -> Vec<f64> {
    hdf5::silence_errors(true);
    netcdf::open(path).unwrap().variable(name).unwrap().get_values(..).unwrap()
}

/// The bits of every variable of every output in a folder.
pub fn records(folder: &Path) -> BTreeMap<String, Vec<u64>> {
    let mut all = BTreeMap::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        if entry.path().extension().is_some_and(|extension| extension == "nc") {
            for variable in netcdf::open(entry.path()).unwrap().variables() {
                let bits = variable.get_values::<f64, _>(..).unwrap().into_iter().map(f64::to_bits);
                all.insert(
                    format!("{} in {:?}", variable.name(), entry.file_name()),
                    bits.collect(),
                );
            }
        }
    }
    assert!(!all.is_empty());
    all
}

/// The bytes of each file, by its path within a folder.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

pub fn files(folder: &Path) -> Files {
    let mut all = Files::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), PathBuf::from(entry.file_name()));
        if path.is_dir() {
            all.extend(files(&path).into_iter().map(|(inner, bytes)| (name.join(inner), bytes)));
        } else {
            all.insert(name, std::fs::read(path).unwrap());
        }
    }
    all
}

pub fn folder_of(files: &Files) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

pub fn write_hdf5(path: &Path, name: &str, shape: &[usize], values: &[f64]) {
    let file = hdf5::File::append(path).unwrap();
    file.new_dataset::<f64>().shape(shape).create(name).unwrap().write_raw(values).unwrap();
}

pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn json(&self) -> serde_json::Value {
        assert_eq!(self.status, 0, "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Requires exactly one error message, which holds each of `parts`.
    #[track_caller]
    pub fn assert_failed(&self, status: i32, parts: &[&str]) {
        let message = &self.stderr;
        assert_eq!(self.status, status, "{message}");
        assert_eq!(
            message.lines().filter(|line| line.starts_with("error: ")).count(),
            1,
            "{message}"
        );
        assert!(
            parts.iter().all(|part| message.contains(part)),
            "{parts:?} not all in:\n{message}"
        );
    }
}

pub fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_halocline"));
    command.current_dir(folder).args(arguments);
    command
}

/// Runs `command` from a shell, after the shell has run `script`.
pub fn after_script(script: &str, command: &Command) -> Command {
    let mut shell = Command::new("bash");
    shell.current_dir(command.get_current_dir().unwrap());
    shell.args(["-c", &format!("{script}; exec \"$@\""), "bash"]);
    shell.arg(command.get_program()).args(command.get_args());
    shell
}

/// Runs `command` with a limit on the size of files, which stands in for a full disk.
pub fn limited(command: &Command, kibibytes: u32) -> Command {
    after_script(&format!("ulimit -f {kibibytes}"), command)
}

pub fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Finished {
        status: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

pub fn halocline(folder: &Path, arguments: &[&str]) -> Finished {
    finish(&mut command(folder, arguments))
}

pub fn backend_flag(backend: Backend) -> &'static str {
    if backend == Backend::Gpu { "--backend=gpu" } else { "--backend=cpu" }
}
