//! Bad input gets one clear message and status 2, before any work.

use halocline::Backend;

use crate::support::*;

on_both_backends!(a_grid_too_large_for_memory_is_refused);

#[test]
fn each_mistake_is_explained() {
    for (setting, expected) in [
        ("physics.advektion=weno5", "did you mean `advection`"),
        ("phsyics.advection=weno5", "did you mean `physics`"),
        (
            "physics.advection=weno7",
            "centered2, centered4, upwind1, upwind3, upwind5, weno5, weno9",
        ),
        ("physics.buoyancy=u", "`u` cannot be used here"),
        ("physics.weno_epsilon=0", "above 0"),
        ("fields.b.background=N2 * z +", "the formula ends"),
        ("fields.b.background=n2 * z", "did you mean `N2`"),
        ("fields.b.background=rand()", "`rand()` cannot be used here"),
        ("fields.b.background=u", "a background is a formula of position, time"),
        ("fields.b.background=sqrt(y)", "the background of `b` is NaN at"),
        ("fields.w.background=1e-5", "must vanish at the top and bottom"),
        ("fields.b.initial=log(z)", "the initial `b` is NaN at"),
        ("fields.b.initial=true", "expected a number or a formula"),
        ("fields.time.initial=0", "reserved"),
        ("fields.2c.initial=0", "cannot be a name"),
        ("fields.H.initial=0", "already the name of a field"),
        ("parameters.H=2 * H", "cycle: H → H"),
        ("parameters={ a = 'b2', b2 = 'c', c = '1 + b2' }", "cycle: b2 → c → b2"),
        ("parameters.H=1/0", "finite"),
        ("grid.size=[8, 8]", "[nx, ny, nz]"),
        ("grid.size=[8, 0, 8]", "whole number from 1"),
        ("grid.size=[8, 8.5, 8]", "whole number"),
        ("grid.size=[16000000, 16000000, 16000000]", "does not fit in any memory"),
        ("grid.x=[1, 0]", "not below"),
        ("grid.z_faces=[-1, 0]", "4 levels need 5 z_faces"),
        ("grid.z_faces=-H * s", "must rise"),
        ("grid.topology=['periodic', 'bounded', 'flat']", "unknown topology"),
        ("closure.0.viscosity=-1", "cannot be negative"),
        ("closure.0.diffusivity={ B = 1 }", "did you mean `b`"),
        ("closure.1.viscosity=1", "no item `1`"),
        ("closure={ kind = 'laplacian' }", "[[closure]]"),
        ("time.dt=0", "above 0"),
        ("time.dt=1 day", "above `max_dt`"),
        ("time.stop=10 dyas", "not a unit"),
        ("time.stop=-1", "before the start"),
        ("time={ cfl = 0.5 }", "`stop` or `steps`"),
        ("time={ cfl = 0.5, dt = 1, steps = 1 }", "not both"),
        ("output.snapshots.fields=['u', 'B']", "did you mean `b`"),
        ("output.snapshots.every=1e-20", "lost in round-off"),
        ("output.a/b.every=1", "cannot name an output file"),
        ("output.every=1", "inside a named output"),
        ("title.text=x", "single value"),
        ("grid..size=1", "is not a key"),
        ("grid.size", "KEY=VALUE"),
        ("fields.b.sinking=1", "a tracer with a background cannot sink"),
        ("fields.w.sinking=1", "only a tracer can sink"),
        ("fields.c.sinking=t", "a sinking speed is a formula of position"),
        ("fields.c.open_bottom=false", "needs `sinking`"),
        ("positive=[{ tracers = ['b'] }]", "departure from a background"),
        ("positive=[{ tracers = ['u'] }]", "unknown tracer `u`"),
        ("positive=[{ tracers = [] }]", "at least one tracer"),
        ("positive.tracers=['b']", "[[positive]]"),
        ("define.lost=clipped(b^2)", "weighted sum of tracers"),
        ("particles.p={ x = 1, y = 2, z = 3 }", "particle 0 of `p` starts at z = 3"),
        ("particles.p={ x = [1, 2], y = [1], z = 0 }", "expected 2 particles"),
        ("particles.p={ x = 'index', y = 1, z = 0 }", "needs `count`"),
        ("particles.p={ x = 1, y = 1 }", "needs `z`"),
        ("particles.p={ file = 'absent.csv' }", "absent.csv"),
        ("particles.snapshots={ x = 1, y = 1, z = 0, every = 1 }", "writes snapshots.nc too"),
        ("particles.p={ x = 1, y = 1, z = 0, sample = ['b'] }", "needs `every`"),
        ("particles.p={ x = 1, y = 1, z = 0, state.b = {} }", "already the name of a field"),
        ("particles.p={ x = 1, y = 1, z = 0, deposit.u = 1 }", "unknown tracer `u`"),
        ("particles.p={ x = 1, y = 1, z = 0, state.a.rate = 'ddz(a)' }", "a particle's own"),
        ("fields.b.initial=ddx(pressure)", "`pressure` cannot be used here"),
        ("fields.b.forcing=log(z)", "the forcing of `b` is NaN at"),
        ("fields.b.forcing=b / 0 + log(0)", "the forcing of `b` is -inf in part"),
        ("fields.b.forcing=randn()", "or on random numbers"),
        ("fields.b.forcing=eddy_diffusivity(b)", "needs a smagorinsky, amd or k_epsilon closure"),
        ("fields.b.top=1e-8", "write { flux = ... }"),
        ("fields.b.top={ flux = 1, value = 2 }", "exactly one condition"),
        ("fields.b.top.flx=1", "did you mean `flux`"),
        ("fields.b.top.flux=log(abs(z))", "the top flux of `b` is -inf"),
        ("fields.b.top.flux=diffusive_flux(b, 'z')", "cannot depend on a diffusive flux"),
        ("fields.b.west.value=1", "there is no west wall, since x is periodic"),
        ("fields.w.top.value=1", "takes no condition there"),
        ("physics.coriolis=f * z", "a formula of y and parameters"),
        ("physics.coriolis=[0, 0]", "[fx, fy, fz]"),
        ("physics.buoyancy=b / 0", "finite coefficients"),
        ("physics.gravity_direction=[0, 0, 0]", "gravity needs a direction"),
        ("physics.stokes_drift.u=x", "a formula of z, t and parameters"),
        ("physics.stokes_drift.w=z", "unknown key `w`"),
        ("closure.0.viscosity=1e-4 * (z + 50)", "cannot be negative"),
        ("closure.0.kind=smagorinsky", "unknown key `viscosity` in a smagorinsky closure"),
        ("closure.0.kind=les", "expected one of: laplacian, biharmonic, smagorinsky, amd"),
        ("closure=[{ kind = 'smagorinsky', prandtl = 0 }]", "above 0"),
        ("define.H=1", "already the name of a parameter"),
        ("define.q={ formula = 'u', at = ['face'] }", "a list of 3"),
        ("output.snapshots.fields=['u * b']", "give the formula a name"),
        ("grid.z_faces=s + x", "`x` cannot be used here"),
        ("output.snapshots.slice.z=1", "z runs from -100 to 0, so it has no slice at 1"),
        ("output.snapshots.slice.t=1", "unknown key `t` in a slice"),
        ("output.snapshots.mean=['x', 'x']", "already sliced or averaged"),
        ("output.snapshots.window=1", "needs `time_mean = true`"),
        ("output.a={ every = 1, time_mean = true, window = 2 }", "longer than `every`"),
        ("output.snapshots.compress=1", "true or false"),
        ("output.snapshots.fields=['presure']", "did you mean `pressure`"),
        ("fields.u.forcing=ddx(pressure)", "cannot depend on the pressure"),
        ("checkpoint.keep=0", "or \"all\""),
        ("time.epoch=2020-02-30", "expected a date"),
        ("time.start=2020-01-01", "the case has no epoch"),
        ("closure.0.viscosity=1e-4 m^2/s", "values are in SI already"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        for verb in ["run", "check"] {
            let finished = halocline(
                folder.path(),
                &[verb, "eady", "--backend=cpu", "--set=grid.size=[8,8,4]", "--set", setting],
            );
            finished.assert_failed(2, &[expected]);
            assert_eq!(finished.stdout, "");
        }
        assert_eq!(folder.path().read_dir().unwrap().count(), 0, "{setting}");
    }
}

#[test]
fn an_error_shows_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let example = halocline(folder.path(), &["example", "eady"]).stdout;
    for (right, wrong, marks) in [
        ("stop =", "sotp =", "^^^^"),
        ("shear * y", "sheer * y", "^^^^^"),
        ("H = 100 ", "H = 1 00 ", "^"),
    ] {
        let text = example.replace(right, wrong);
        std::fs::write(folder.path().join("mine.toml"), &text).unwrap();
        let (number, line) =
            text.lines().enumerate().find(|(_, line)| line.contains(wrong)).unwrap();
        let place = format!("mine.toml:{}:", number + 1);
        halocline(folder.path(), &["run", "mine.toml"]).assert_failed(2, &[&place, line, marks]);
    }
}

#[test]
fn a_case_that_is_not_a_text_file_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("latin1.toml"), b"seed = 1\n# 12 \xb0C").unwrap();
    std::fs::write(folder.path().join("empty.toml"), "").unwrap();
    for (path, expected) in [
        ("absent.toml", "cannot read absent.toml"),
        (".", "cannot read"),
        ("latin1.toml", "not UTF-8 text, from line 2"),
        ("empty.toml", "needs `grid`"),
    ] {
        halocline(folder.path(), &["run", path]).assert_failed(2, &[expected]);
    }
}

#[test]
fn a_wrong_shape_in_a_file_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    write_hdf5(&folder.path().join("w.h5"), "w", &[4, 8, 8], &[0.0; 256]);
    let initial = "--set=fields.w.initial={ file = 'w.h5', variable = 'w' }";
    halocline(folder.path(), &["run", "eady", "--set=grid.size=[8,8,4]", initial]).assert_failed(
        2,
        &["`w` in w.h5 has the shape [4 × 8 × 8], but the grid needs [5 × 8 × 8]"],
    );
    assert!(!folder.path().join("eady").exists());
}

fn a_grid_too_large_for_memory_is_refused(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let arguments = ["eady", backend_flag(backend), "--set=grid.size=[16384,16384,4096]"];
    halocline(folder.path(), &[&["run"], &arguments[..]].concat())
        .assert_failed(2, &["1,099,511,627,776 cells needs", "TiB of", "is free"]);
    assert!(!folder.path().join("eady").exists());
    let report = halocline(folder.path(), &[&["check", "--json"], &arguments[..]].concat()).json();
    assert_eq!((report["cells"].as_u64(), report["fits"].as_bool()), (Some(1 << 40), Some(false)));
}

#[test]
fn likely_slips_get_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let warnings = |settings: &[&str]| {
        let arguments =
            [&["check", "eady", "--json", "--set=grid.size=[8,8,4]"], settings].concat();
        halocline(folder.path(), &arguments).json()["warnings"].to_string()
    };
    assert_eq!(warnings(&["--set=parameters.H=(10 m)^2", "--set=grid.x=[0, '1 km^2']"]), "[]");
    for (settings, expected) in [
        (&["--set=parameters.N22=1"][..], "`N22` was set, but no formula uses it"),
        (&["--set=fields.U.initial=1"], "the velocity is `u`"),
        (&["--set=closure.0.viscosity=10 m^2 / day"], "the power applies to the number"),
        (&["--set=parameters.h=50", "--set=parameters.H=2h"], "`h` is a unit"),
        (&["--set=time.cfl=1.5"], "may be unstable"),
    ] {
        assert!(warnings(settings).contains(expected), "{}", warnings(settings));
    }
}

#[test]
fn a_length_in_the_place_of_a_time_gets_a_warning_and_so_does_the_reverse() {
    let folder = tempfile::tempdir().unwrap();
    let case = "parameters = { late = '2 * gap', gap = '30m', L = '10 km', U = 0.1 }
        define.pause.formula = 'gap / 3'
        grid = { size = [2, 2, 2], x = [0, 'L'], y = [0, 1e5], z = [-1e5, 0] }
        time = { stop = '1 day', dt = 10 }
        output.s = { every = '1 hour', time_mean = true }
        particles.p = { x = 1, y = 1, z = 0, every = 60 }";
    std::fs::write(folder.path().join("case.toml"), case).unwrap();
    let warnings = |setting: &str| {
        let arguments = ["check", "case.toml", "--json", "--backend=cpu", "--set", setting];
        let all = halocline(folder.path(), &arguments).json()["warnings"].to_string();
        all.split("\",\"").filter(|one| one.contains("is read in")).collect::<String>()
    };
    let times = "time.start time.stop time.dt time.max_dt output.s.every output.s.window \
        particles.p.every checkpoint.every checkpoint.every_wall_time";
    let slips = ["30m", "late", "pause", "1h + 30m", "max(gap, 5)"];
    for (key, slip) in times.split(' ').zip(slips.iter().cycle()) {
        let warning = warnings(&format!("{key}={slip}"));
        assert!(
            warning.contains(&format!("{key} is a time")) && warning.contains("`min`"),
            "{key}"
        );
    }
    for setting in [
        "grid.x=[0, '2 days']",
        "grid.y=[0, 'day']",
        "grid.z=['-1h', 0]",
        "grid.z_faces=(s - 1) * 1d",
        "output.s.slice.z=-1h",
        "particles.p.y=[ '5 min' ]",
        "parameters.L=1 week",
    ] {
        assert!(warnings(setting).contains("is a length"), "{setting}");
    }
    for setting in [
        "time.stop=10 km / (0.1 m / 1 s)",
        "time.stop=2 * L / U",
        "time.stop=L / 0.1",
        "time.stop=2 * pi * sqrt(L / 9.81) + 5",
        "time.stop=if(L > 1 km, 1 day, 2 days)",
        "time.stop=L^2 / (1 m^2 / 1 s)",
        "time.stop=L / (1 + U)",
        "grid.x=[0, 'U * 1 day']",
        "grid.x=[0, '200 m / day * 1 week - 3']",
    ] {
        assert_eq!(warnings(setting), "", "{setting}");
    }
}

#[test]
fn a_hint_keeps_the_meaning_and_a_list_holds_each_name_once() {
    let refused = |key, value| refusal(&eady(&[("define.pressure", "b"), (key, value)]));
    for (key, value) in [
        ("grid.x_faces", "s"),
        ("time.dt_max_change", "1"),
        ("fields.b.initial", "sind(x)"),
        ("fields.b.initial", "coth(x)"),
    ] {
        assert!(!refused(key, value).contains("did you mean"), "{key}={value}");
    }
    let message = refused("output.snapshots.fields", "['nothing']");
    assert_eq!(message.matches(" pressure").count(), 1, "{message}");
}

#[test]
fn a_step_that_nothing_limits_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let at_rest = "grid = { size = [2, 2, 2], x = [0, 1], y = [0, 1], z = [0, 1] }
        time.steps = 3
        output.state.every_steps = 1";
    std::fs::write(folder.path().join("rest.toml"), at_rest).unwrap();
    for verb in ["run", "check"] {
        halocline(folder.path(), &[verb, "rest.toml", "--backend=cpu"])
            .assert_failed(2, &["nothing in this case limits"]);
    }
    assert!(!folder.path().join("rest").exists());
}
