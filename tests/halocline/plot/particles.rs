//! Pictures of trajectory files.

use super::*;

/// The box is 4 km by 2 km, 100 m deep, and periodic in x alone.
const SIDES: [(&str, [f64; 2]); 3] = [("x", [0.0, 4e3]), ("y", [0.0, 2e3]), ("z", [-100.0, 0.0])];

/// `state` gives, from a day and a particle, its fractions of the box and then its `c`.
fn trajectories(
    [records, count]: [usize; 2],
    state: impl Fn(usize, usize) -> [f64; 4],
    edit: impl FnOnce(&mut FileMut),
) -> Run {
    Run::on(&[], |file| {
        file.add_attribute("featureType", "trajectory").unwrap();
        file.add_unlimited_dimension("time").unwrap();
        file.add_dimension("trajectory", count).unwrap();
        let times: Vec<f64> = (0..records).map(|day| day as f64 * DAY).collect();
        file.add_variable::<f64>("time", &["time"])
            .unwrap()
            .put_values(&times, 0..records)
            .unwrap();
        for (index, (name, [low, high])) in SIDES.into_iter().chain([("c", [0.0, 1.0])]).enumerate()
        {
            let value = |at| (low + (high - low) * state(at / count, at % count)[index]) as f32;
            let values: Vec<f32> = (0..records * count).map(value).collect();
            let mut variable = file.add_variable::<f32>(name, &["time", "trajectory"]).unwrap();
            variable.put_values(&values, (0..records, ..)).unwrap();
            if name != "c" {
                variable.put_attribute("box", vec![low, high]).unwrap();
            }
        }
        file.variable_mut("x").unwrap().put_attribute("periodic", 1).unwrap();
        edit(file);
    })
}

/// Two particles that move east by a fifth of the box a day.
fn pair(edit: impl FnOnce(&mut FileMut)) -> Run {
    let state = |day, member| {
        [0.15 + 0.2 * day as f64, [0.3, 0.7][member], 0.5, (1 + day + 2 * member) as f64]
    };
    trajectories([3, 2], state, edit)
}

/// Whether a line that is darker than the grid passes within a pixel or two.
fn has_track(picture: &Picture, across: f64, up: f64) -> bool {
    let is_dark = |[red, green, blue]: Rgb| red == green && green == blue && red < 215;
    let pixel = 1.0 / picture.y.len() as f64;
    (-2..=2).any(|step| is_dark(picture.at(across, up + f64::from(step) * pixel)))
}

#[test]
fn dots_are_coloured_where_the_particles_are_at_the_chosen_time() {
    let run = pair(|_| {});
    assert_eq!(run.summary(""), "c, 2 particles, t = 2 days: from 3 to 5");
    let map = run.picture("");
    assert_eq!(map.x.len(), 2 * map.y.len());
    let found = [map.at(0.55, 0.3), map.at(0.55, 0.7), map.bar(1.0), map.at(0.55, 0.55)];
    assert_colours(found, [sequential(0.0), sequential(1.0), sequential(1.0), WHITE]);
    let earlier = run.picture("--time 1day --range 0,8");
    assert_colours([0.3, 0.7].map(|up| earlier.at(0.35, up)), [0.25, 0.5].map(sequential));
    assert_eq!([0.1, 0.2, 0.45].map(|x| has_track(&earlier, x, 0.3)), [false, true, false]);
}

#[test]
fn the_default_field_is_the_first_that_is_no_coordinate_or_else_z() {
    let with_u = pair(|file| drop(file.add_variable::<f64>("u", &["time", "trajectory"]).unwrap()));
    assert!(with_u.summary("").starts_with("c, "));
    assert!(with_u.summary("u").ends_with("no finite values"));
    let bare = pair(|_| {});
    hdf5::File::open_rw(bare.0.path().join("out.nc")).unwrap().unlink("c").unwrap();
    assert_eq!(bare.summary(""), "z, 2 particles, t = 2 days: from -50 to -50");
}

#[test]
fn a_horizontal_coordinate_that_never_varies_gives_way_to_z() {
    for still in [0, 1] {
        let state = |day, _| {
            let mut state = [0.3 + 0.1 * day as f64, 0.3 + 0.1 * day as f64, 0.85, 1.0];
            state[still] = 0.5;
            state
        };
        let side = trajectories([2, 1], state, |_| {}).picture("--range 0,1");
        assert_colours([side.at(0.4, 0.85)], [sequential(1.0)]);
    }
}

#[test]
fn a_track_breaks_at_a_periodic_edge_and_at_a_gap() {
    let paths = [
        [[0.9, 0.1], [0.1, 0.1], [0.2, 0.1]],
        [[0.3, 0.2], [0.5, 0.9], [0.6, 0.9]],
        [[0.6, 0.4], [f64::NAN, 0.4], [0.8, 0.4]],
    ];
    let state = |day: usize, member: usize| {
        let [x, y] = paths[member][day];
        [x, y, 0.5, 1.0]
    };
    let map = trajectories([3, 3], state, |_| {}).picture("");
    assert_eq!([0.05, 0.55, 0.95].map(|x| has_track(&map, x, 0.1)), [true, false, true]);
    assert!(has_track(&map, 0.4, 0.55) && !has_track(&map, 0.7, 0.4));
}

#[test]
fn an_animation_has_one_range_and_growing_tracks() {
    let frames = pair(|_| {}).animation("");
    assert_eq!(frames.len(), 3);
    let dots = [0, 1, 2].map(|day| frames[day].at(0.15 + 0.2 * day as f64, 0.3));
    assert_colours(dots, [0.0, 0.25, 0.5].map(sequential));
    let tracks = |day: usize| [0.2, 0.45].map(|x| has_track(&frames[day], x, 0.3));
    assert_eq!([0, 1, 2].map(tracks), [[false, false], [true, false], [true, true]]);
}

#[test]
fn a_crowd_has_no_tracks_and_shows_a_fair_sample() {
    let moving = |day, member| [0.2 + 0.2 * day as f64, 0.3 + 1e-6 * member as f64, 0.5, 1.0];
    assert!(!has_track(&trajectories([2, 501], moving, |_| {}).picture(""), 0.3, 0.3));

    // Five levels with a particle in each pixel are more than is read at once.
    const PIXELS: usize = 1024 * 512;
    let state = |_, member: usize| {
        let [column, row, level] = [member % 1024, member / 1024 % 512, member / PIXELS];
        [(column as f64 + 0.5) / 1024.0, (row as f64 + 0.5) / 512.0, 0.5, level as f64]
    };
    let run = trajectories([1, 5 * PIXELS], state, |_| {});
    assert_eq!(run.summary(""), "c, 2,621,440 particles, t = 0 s: from 0 to 4");
    let map = Picture::from_png(&run.0.path().join("out_c.png"));
    for colour in [0.0, 0.5, 1.0].map(sequential) {
        let pixels = map.rows[map.y.clone()].iter().flat_map(|row| &row[map.x.clone()]);
        let share = pixels.filter(|pixel| **pixel == colour).count() as f64 / PIXELS as f64;
        assert!((share - 0.2).abs() < 0.01, "{share}");
    }
}

#[test]
fn an_unfinished_record_is_left_out() {
    let run = pair(|file| file.variable_mut("x").unwrap().put_value(1.0_f32, (3, 0)).unwrap());
    assert!(run.summary("").contains("t = 2 days"));
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    let run = pair(|_| {});
    run.plot("--slice z=-5").assert_failed(2, &["holds particles", "--slice needs a grid"]);
    run.plot("--mean x").assert_failed(2, &["holds particles", "--mean needs a grid"]);
    run.plot("--time 9days").assert_failed(2, &["no record near 9 days"]);
    run.plot("time").assert_failed(2, &["no field `time`", "x, y, z, c"]);
    assert_eq!(run.0.path().read_dir().unwrap().count(), 1);
    hdf5::File::open_rw(run.0.path().join("out.nc")).unwrap().unlink("y").unwrap();
    run.plot("").assert_failed(2, &["no `y(time, trajectory)`"]);
    for edges in [vec![1.0, 1.0], vec![0.0, f64::INFINITY], vec![1.0]] {
        let run = pair(|file| drop(file.variable_mut("y").unwrap().put_attribute("box", edges)));
        run.plot("").assert_failed(2, &["`y` has no valid `box`"]);
    }
}

#[test]
fn tracks_are_coloured_over_a_field_in_greys() {
    let text = "grid = { size = [8, 8, 2], x = [0, 1], y = [0, 1], z = [-1, 0] }
        fields.c.initial = 'y'
        particles.p = { x = 0.1, y = 0.5, z = 0, velocity.x = 0.1, state.age.rate = 1, every = 1 }
        output.water = { fields = ['c'], every = 4 }
        output.section = { fields = ['c'], every = 4, slice.y = 0.5 }
        time = { dt = 1, stop = 8 }";
    let (folder, _) = crate::support::run_text(text, &[], halocline::Backend::Cpu);
    let plot = |arguments: &str| {
        let arguments: Vec<&str> = ["plot"].into_iter().chain(arguments.split(' ')).collect();
        crate::support::halocline(&folder.path().join("case"), &arguments)
    };
    assert_eq!(plot("p.nc age --over water.nc c --slice z=-0.7").status, 0);
    let file = std::fs::File::open(folder.path().join("case/p_age.png")).unwrap();
    let mut reader = png::Decoder::new(std::io::BufReader::new(file)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut bytes).unwrap().width as usize;
    // This column is within the frame, and the track crosses it early.
    let column: Vec<&[u8]> = bytes.chunks(3).skip(400).step_by(width).collect();
    assert!(column[120][0] < 90 && column[850][0] > 220);
    let coloured: Vec<_> = column[120..850].iter().filter(|rgb| rgb[0] != rgb[2]).collect();
    assert!(matches!(coloured[..], [rgb] if rgb[2] > rgb[0]), "{coloured:?}");
    assert_eq!(plot("p.nc --over section.nc").status, 0);
    plot("p.nc --over section.nc --mean z").assert_failed(2, &["no map or section"]);
    plot("p.nc --over p.nc").assert_failed(2, &["needs a field on a grid"]);
    plot("water.nc --over water.nc").assert_failed(2, &["is for particles"]);
}
