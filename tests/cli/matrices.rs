//! `decompose`, on matrices whose parts are known.

use ndarray::{Array2, ShapeBuilder, s};
use ndarray_npy::{read_npy, write_npy};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use reprocs::job::MatrixSettings;

use crate::kit::*;

const TRAIN: usize = 60;

fn uniform(rng: &mut StdRng, shape: (usize, usize)) -> Array2<f64> {
    Array2::from_shape_simple_fn(shape, || rng.random_range(-1.0..1.0))
}

/// A low-rank part of 300 × 700, whose fifth direction gives way to a weak sixth at step 200, and a sparse part.
fn parts(rng: &mut StdRng) -> (Array2<f64>, Array2<f64>) {
    let mut coefficients = uniform(rng, (6, 700)) * ndarray::arr2(&[[300.0], [100.0], [30.0], [10.0], [10.0], [1.0]]);
    coefficients.slice_mut(s![4, 200..]).fill(0.0);
    coefficients.slice_mut(s![5, ..200]).fill(0.0);
    let outlier = |(_, step)| if step >= TRAIN && rng.random_bool(0.03) { rng.random_range(30.0..60.0) } else { 0.0 };
    let sparse = Array2::from_shape_fn((300, 700), outlier);
    (uniform(rng, (300, 6)).dot(&coefficients), sparse)
}

fn error(found: &Array2<f64>, truth: &Array2<f64>) -> f64 {
    ((found - truth).powi(2).sum() / truth.powi(2).sum()).sqrt()
}

fn decompose(lab: &Lab, matrix: &Array2<f64>, options: &str) -> [Array2<f64>; 3] {
    write_npy(lab.path("m.npy"), matrix).unwrap();
    lab.ok(&format!("decompose m.npy --set train={TRAIN} -o out --overwrite {options}"));
    ["low_rank", "sparse", "basis"].map(|part| read_npy(lab.path(format!("out/{part}.npy"))).unwrap())
}

#[test]
fn a_column_of_unix_times_is_one_more_direction() {
    let (lab, mut rng) = (Lab::new(), StdRng::seed_from_u64(2));
    for (unit, noise) in [(1.0, 0.0), (1.0, 0.01), (1e3, 0.01), (1e9, 0.01)] {
        let mut data =
            uniform(&mut rng, (61, 3)).dot(&uniform(&mut rng, (3, 900))) + uniform(&mut rng, (61, 900)) * noise;
        data.row_mut(0).indexed_iter_mut().for_each(|(step, time)| *time = unit * (1.7e9 + 60.0 * step as f64));
        data[(7, 800)] += 5.0;
        let [_, sparse, basis] = decompose(&lab, &data, "");
        assert_eq!((basis.ncols(), &lab.json("out/report.json")["rank"]), (4, &4.into()), "{unit}, {noise}");
        assert!(error(&basis.t().dot(&basis), &Array2::eye(4)) < 1e-9);
        assert!((sparse[(7, 800)] - 5.0).abs() < 0.1 && sparse.row(0).iter().all(|&outlier| outlier == 0.0));
    }
}

#[test]
fn told_nothing_it_finds_rank_support_and_changes_in_any_units_and_in_noise() {
    let (lab, mut rng) = (Lab::new(), StdRng::seed_from_u64(1));
    let (low_rank, sparse) = parts(&mut rng);
    for (unit, noise, most) in [(1.0, 0.0, 1e-3), (1e-9, 0.0, 1e-3), (1e12, 0.0, 1e-3), (1.0, 2.0, 0.04)] {
        let data = (&low_rank + &sparse + uniform(&mut rng, (300, 700)) * noise) * unit;
        let [found_low, found_sparse, basis] = decompose(&lab, &data, "");
        let wrong = error(&(&found_sparse / unit), &sparse);
        assert!(wrong < most && error(&(found_low + found_sparse), &data) < 1e-12, "{unit}, {noise}: {wrong}");
        assert_eq!(basis.dim(), (300, 5));
    }
}

#[test]
fn missing_entries_are_filled_in_training_and_after() {
    let (lab, mut rng) = (Lab::new(), StdRng::seed_from_u64(2));
    let (low_rank, sparse) = parts(&mut rng);
    let [filled, found, _] =
        decompose(&lab, &(&low_rank + &sparse).mapv(|value| if rng.random_bool(0.1) { f64::NAN } else { value }), "");
    assert!(
        error(&filled, &low_rank) < 1e-3 && found.iter().all(|value| value.is_finite()),
        "{}",
        error(&filled, &low_rank)
    );
}

#[test]
fn any_type_order_and_orientation_gives_the_same_split() {
    let lab = Lab::new();
    let (low_rank, sparse) = parts(&mut StdRng::seed_from_u64(3));
    let data = (low_rank + sparse).round();
    let [_, expected, _] = decompose(&lab, &data, "");
    let mut fortran = Array2::zeros(data.raw_dim().f());
    fortran.assign(&data);
    assert!(error(&decompose(&lab, &fortran, "")[1], &expected) < 1e-9);
    for by_rows in [data.t().to_owned(), fortran.t().to_owned()] {
        assert!(error(&decompose(&lab, &by_rows, "--time-in-rows")[1].t().to_owned(), &expected) < 1e-9);
    }

    write_npy(lab.path("short.npy"), &data.mapv(|value| value as i16)).unwrap();
    write_npy(lab.path("single.npy"), &data.mapv(|value| value as f32)).unwrap();
    lab.shell("reprocs decompose short.npy --train 60; reprocs decompose single.npy --config short_separated/run.toml")
        .exits(0, &[]);
    let single: Array2<f32> = read_npy(lab.path("single_separated/sparse.npy")).unwrap();
    assert!(
        error(&read_npy(lab.path("short_separated/sparse.npy")).unwrap(), &expected) < 1e-9
            && error(&single.mapv(f64::from), &expected) < 1e-6
    );
}

#[test]
fn the_printed_algorithms_add_as_told_and_only_cluster_pca_deletes() {
    let lab = Lab::new();
    let (low_rank, sparse) = parts(&mut StdRng::seed_from_u64(4));
    let told = "--set xi=15 --set omega=10 --set alpha=40 --set k=3 --set change_times=[201] --set cluster_alpha=60";
    for (choice, rank) in [("reprocs", 6), ("reprocs-cpca --set clusters=[[2,2,1]]", 5), ("reprocs-cpca", 5)] {
        let [_, found, basis] = decompose(&lab, &(&low_rank + &sparse), &format!("{told} --set algorithm={choice}"));
        assert!(basis.ncols() == rank && error(&found, &sparse) < 2e-3, "{choice}: rank {}", basis.ncols());
    }
    let [same, none, basis] = decompose(&lab, &low_rank, &format!("{told} --set algorithm=projection-pca"));
    assert!(same == low_rank && none.sum() == 0.0 && error(&basis.dot(&basis.t().dot(&low_rank)), &low_rank) < 1e-9);
}

#[test]
fn undersampled_measurements_give_back_the_sparse_part_with_or_without_a_background() {
    let (lab, mut rng) = (Lab::new(), StdRng::seed_from_u64(5));
    let (sensing, mixing) = (uniform(&mut rng, (70, 150)), uniform(&mut rng, (70, 40)));
    let low_rank = uniform(&mut rng, (40, 3)).dot(&uniform(&mut rng, (3, 100))) * 50.0;
    let sparse = Array2::from_shape_fn((150, 100), |(row, step)| {
        if step >= TRAIN && (row + step / 5) % 25 == 0 { 2.0 + 0.01 * step as f64 } else { 0.0 }
    });
    write_npy(lab.path("a.npy"), &sensing).unwrap();
    write_npy(lab.path("b.npy"), &mixing).unwrap();
    let [found_low, found, _] =
        decompose(&lab, &(sensing.dot(&sparse) + mixing.dot(&low_rank)), "--sensing a.npy --mixing b.npy");
    assert!(error(&found, &sparse) < 1e-6 && error(&found_low, &low_rank) < 1e-6);

    write_npy(lab.path("y.npy"), &sensing.dot(&sparse)).unwrap();
    for method in ["l1", "modified-cs", "regularised-modified-cs", "modified-cs-residual", "ls-cs", "kf-cs"] {
        lab.ok(&format!("decompose y.npy --train 0 --sensing a.npy --set recovery={method} -o {method}"));
        let wrong = error(&read_npy(lab.path(format!("{method}/sparse.npy"))).unwrap(), &sparse);
        assert!(wrong < 1e-4, "{method}: {wrong}");
    }
}

#[test]
fn bad_matrices_are_refused_and_degenerate_ones_survive() {
    let lab = Lab::new();
    lab.write("text.npy", "1,2,3");
    write_npy(lab.path("flat.npy"), &ndarray::arr1(&[1.0, 2.0])).unwrap();
    write_npy(lab.path("infinite.npy"), &Array2::from_elem((3, 3), f64::INFINITY)).unwrap();
    write_npy(lab.path("whole.npy"), &Array2::<f64>::ones((9, 90))).unwrap();
    lab.write("cut.npy", &lab.bytes("whole.npy")[..900]);
    for (name, cause) in
        [("text.npy", "not a .npy"), ("flat.npy", "shape"), ("infinite.npy", "infinity"), ("cut.npy", "cut off")]
    {
        lab.run(&format!("decompose {name} -o none")).exits(1, &[name, cause]);
    }
    lab.run("decompose whole.npy --train 500 -o none").exits(1, &["500", "90"]);
    lab.run("decompose whole.npy --set omga=1 -o none").exits(2, &["omga"]);
    assert!(!lab.path("none").exists());

    for (value, shape) in [(0.0, (9, 400)), (3.0, (9, 400)), (f64::NAN, (9, 400)), (2.0, (1, 400))] {
        assert!(decompose(&lab, &Array2::from_elem(shape, value), "")[1].iter().all(|&entry| entry == 0.0), "{value}");
    }
}

#[test]
fn the_printed_settings_are_the_defaults() {
    assert_eq!(
        toml::from_str::<MatrixSettings>(&Lab::new().ok("config decompose").out).unwrap(),
        MatrixSettings::default()
    );
}

#[test]
fn dead_and_repeated_sensors_do_not_pass_for_signal() {
    let (lab, mut rng) = (Lab::new(), StdRng::seed_from_u64(6));
    let mut data = uniform(&mut rng, (40, 2)).dot(&uniform(&mut rng, (2, 300))) + uniform(&mut rng, (40, 300)) * 0.01;
    let copy = data.row(30).to_owned();
    data.row_mut(31).assign(&copy);
    data.slice_mut(s![..15, ..]).fill(0.0);
    data.column_mut(200).fill(f64::NAN);
    let [low_rank, _, basis] = decompose(&lab, &data, "");
    assert!(basis.ncols() == 2 && low_rank.column(200).iter().all(|value| value.is_nan()), "rank {}", basis.ncols());
}

#[test]
fn a_sensor_that_starts_after_training_is_learnt_and_not_taken_for_outliers() {
    let (lab, mut rng) = (Lab::new(), StdRng::seed_from_u64(7));
    let (low_rank, sparse) = parts(&mut rng);
    for noise in [0.0, 1.0] {
        let mut data = &low_rank + &sparse + uniform(&mut rng, (300, 700)) * noise;
        data.slice_mut(s![..5, ..100]).fill(f64::NAN);
        data.slice_mut(s![5, 2..450]).fill(f64::NAN);
        data.row_mut(6).fill(f64::NAN);
        let [found_low, found, basis] = decompose(&lab, &data, "");
        let wrong = error(&found.slice(s![..6, 520..]).to_owned(), &sparse.slice(s![..6, 520..]).to_owned());
        assert!(wrong < 1e-3 + 0.03 * noise && basis.ncols() == 5, "{noise}: {wrong}, rank {}", basis.ncols());
        assert!(found_low.slice(s![..5, ..100]).iter().chain(found_low.row(6)).all(|value| value.is_nan()));
    }
}

/// Sensors that follow three cycles about a level of 20, with noise of about 0.1 and a spike in one value of 100.
fn sensors(count: usize, rng: &mut StdRng) -> (Array2<f64>, Array2<f64>) {
    let cycles = Array2::from_shape_fn((3, 1000), |(cycle, step)| (step as f64 / [15.0, 23.0, 7.0][cycle]).sin());
    let spike = |_| if rng.random_bool(0.01) { rng.random_range(4.0..10.0) } else { 0.0 };
    let spikes = Array2::from_shape_fn((count, 1000), spike);
    (20.0 + 3.0 * uniform(rng, (count, 3)).dot(&cycles) + 0.17 * uniform(rng, (count, 1000)) + &spikes, spikes)
}

/// The share of the spikes that are missed, plus false ones.
fn mistakes(found: &Array2<f64>, spikes: &Array2<f64>) -> f64 {
    let wrong = found.iter().zip(spikes).filter(|(found, spike)| (**found != 0.0) != (**spike != 0.0)).count();
    wrong as f64 / spikes.iter().filter(|&&spike| spike != 0.0).count() as f64
}

#[test]
fn spikes_are_found_in_training_too_among_few_sensors_and_in_mixed_units() {
    let (lab, mut rng) = (Lab::new(), StdRng::seed_from_u64(8));
    for (count, odd, unit, most) in [(60, 0, 1.0, 0.01), (60, 10, 50.0, 0.03), (60, 10, 1e-3, 0.03), (16, 0, 1.0, 0.1)]
    {
        let (mut data, spikes) = sensors(count, &mut rng);
        data.slice_mut(s![..odd, ..]).mapv_inplace(|value| value * unit);
        let [low_rank, found, basis] = decompose(&lab, &data, "--train 200");
        let wrong = mistakes(&found, &spikes);
        assert!(wrong < most && basis.ncols() == 4, "{count}, {unit}: {wrong}, rank {}", basis.ncols());
        assert!(
            error(&(&low_rank + found), &data) < 1e-12
                && error(&basis.dot(&basis.t().dot(&low_rank)), &low_rank) < 0.01
        );
    }
}

#[test]
fn sensors_are_still_watched_after_the_mishaps_of_real_logs() {
    let (lab, mut rng) = (Lab::new(), StdRng::seed_from_u64(9));
    let (whole, spikes) = sensors(100, &mut rng);
    type Mishap = fn(&mut Array2<f64>);
    let mishaps: [(&str, Mishap); 9] = [
        ("an outage", |data| data.slice_mut(s![.., 250..700]).fill(f64::NAN)),
        ("an outage with a mark", |data| data.slice_mut(s![.., 250..700]).fill(-9999.0)),
        ("a glitch in training", |data| data.slice_mut(s![..5, 50..70]).fill(-9999.0)),
        ("netCDF's fill value", |data| data.slice_mut(s![..5, 50..700;450]).fill(9.96921e36)),
        ("zeros until installed", |data| data.slice_mut(s![..5, ..300]).fill(0.0)),
        ("most start late", |data| data.slice_mut(s![..80, ..150]).fill(f64::NAN)),
        ("stuck sensors", |data| data.slice_mut(s![60.., ..]).fill(7.0)),
        ("repeated sensors", |data| {
            (70..100).for_each(|row| (0..1000).for_each(|t| data[(row, t)] = data[(row - 30, t)]))
        }),
        ("a level far above the rest", |data| data.row_mut(0).mapv_inplace(|value| value + 1000.0)),
    ];
    for (name, befall) in mishaps {
        let mut data = whole.clone();
        befall(&mut data);
        let [_, found, _] = decompose(&lab, &data, "--train 200");
        for rows in [1, 40] {
            let late = |part: &Array2<f64>| part.slice(s![..rows, 700..]).to_owned();
            assert!(mistakes(&late(&found), &late(&spikes)) < 0.05, "{name}, {rows}");
        }
    }
}

#[test]
fn rare_counts_stay_small_and_a_wholly_new_subspace_is_learnt() {
    let (lab, mut rng) = (Lab::new(), StdRng::seed_from_u64(10));
    let counts = Array2::from_shape_fn((100, 400), |(row, _)| f64::from(rng.random_bool(row as f64 / 400.0)));
    assert!(decompose(&lab, &counts, "--train 200")[0].iter().all(|value| value.abs() < 3.0));

    let mut half = || uniform(&mut rng, (300, 30)).dot(&uniform(&mut rng, (30, 700)));
    let low_rank = ndarray::concatenate![ndarray::Axis(1), half(), half()];
    let spikes =
        Array2::from_shape_fn(low_rank.dim(), |(_, step)| 5.0 * f64::from(step > 1200 && rng.random_bool(0.01)));
    let [_, found, basis] = decompose(&lab, &(low_rank + &spikes), "--train 200");
    let late = |part: &Array2<f64>| part.slice(s![.., 1200..]).to_owned();
    assert!(basis.ncols() == 30 && mistakes(&late(&found), &late(&spikes)) < 0.01, "rank {}", basis.ncols());
}
