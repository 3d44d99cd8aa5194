//! `simulate` and `inspect`.

use ndarray::Array2;
use serde_json::Value;

use crate::kit::*;
use crate::paint::{Shot, hash, lit, noise};

const SMALL: &str = r#"
title = "small <b>"
trials = 2
cases = [{ name = "=moving" }, { name = "still", moves_every = inf }]
methods = [
  { name = "told", algorithm = "reprocs", xi = 1, omega = 1, alpha = 50, change_times = [101] },
  { name = "pcp", rival.pcp = { window = 400, tolerance = 1e-7 }, trials = 1 },
  { name = "grasta", rival.grasta.step = 1e-8, trials = 1 },
]
[data]
length = 400
steps = 500
train = 60
directions_each = 2
support_size = 8
changes = [{ time = 101, growths = 2 }]"#;

fn figure(report: &Value, row: usize, key: &str) -> f64 {
    report["results"][row][key].as_f64().unwrap()
}

#[test]
fn a_simulation_has_the_papers_shape_and_depends_only_on_its_seed() {
    let lab = Lab::new();
    lab.write("small.toml", SMALL);
    for options in ["--threads 1 -o one", "--threads 3 -o three", "--seed 1 -o other"] {
        lab.ok(&format!("simulate small.toml {options}"));
    }
    assert!(
        lab.text("one/curves.csv") == lab.text("three/curves.csv")
            && lab.text("one/curves.csv") != lab.text("other/curves.csv")
    );
    assert!(
        lab.text("one/curves.csv").contains("\n'=moving,told,70,")
            && lab.text("one/plot.svg").contains("small &lt;b&gt;")
    );

    let report = lab.json("one/report.json");
    assert!(figure(&report, 0, "exact") > 0.999 && figure(&report, 0, "final_subspace_error") < 1e-2);
    assert!(
        figure(&report, 3, "final_subspace_error") > 0.05,
        "a support that never moves hides part of the new direction"
    );
    assert!(figure(&report, 4, "recovery_error") > figure(&report, 3, "recovery_error"));
    assert!([1, 2].iter().all(|&rival| figure(&report, rival, "recovery_error") < 0.5), "{report}");
}

#[test]
fn told_nothing_the_rank_stays_true_when_the_background_is_strongly_correlated() {
    let lab = Lab::new();
    let data = "{ autoregression = 0.95, steps = 2600, changes = [{ time = 301, growths = 3 }] }";
    lab.write("slow.toml", format!("title = 'slow'\ntrials = 1\ndata = {data}\nmethods = [{{ name = 'auto' }}]"));
    lab.ok("simulate slow.toml -o out");
    let report = lab.json("out/report.json");
    assert!(figure(&report, 0, "final_rank") == 37.0 && figure(&report, 0, "final_subspace_error") < 1e-3, "{report}");
}

/// Runs one of the paper's experiments without its rivals, and returns the report.
fn experiment(name: &str, trials: u32) -> Value {
    let lab = Lab::new();
    let text = std::fs::read_to_string(format!("{}/configs/paper/{name}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut file: toml::Table = text.parse().unwrap();
    file["methods"].as_array_mut().unwrap().retain(|method| method.get("rival").is_none());
    lab.write("paper.toml", file.to_string());
    serde_json::from_str(&lab.ok(&format!("simulate paper.toml --trials {trials} --json")).out).unwrap()
}

#[test]
fn algorithm_2_has_the_error_that_the_paper_prints_for_random_support() {
    let report = experiment("random-support", 2);
    assert!((figure(&report, 0, "recovery_error") / 2.8472e-4 - 1.0).abs() < 0.15, "{report}");
    assert!(figure(&report, 0, "exact") > 0.9999, "{report}");
}

#[test]
fn in_figure_7_a_slower_support_gives_more_error_and_being_told_nothing_gives_no_more() {
    let report = experiment("figure-7", 1);
    let errors = [0, 2, 4, 6].map(|row| [row, row + 1].map(|row| figure(&report, row, "recovery_error")));
    assert!(errors.map(|[told, _]| told).is_sorted(), "{errors:?}");
    // A support that never moves hides the same from both, and they differ by chance.
    assert!(errors[..3].iter().all(|[told, untold]| untold < told) && errors[3][1] < 1.05 * errors[3][0], "{errors:?}");
}

#[test]
fn modified_cs_is_exact_from_fewer_measurements_than_plain_l1() {
    let lab = Lab::new();
    let sparse = "sparse = { length = 100, support_size = 14, steps = 10, drift = 0.05, measurements = [30, 70] }";
    lab.write(
        "few.toml",
        format!("title = 'few'\ntrials = 3\n{sparse}\nmethods = [{{ name = 'a', recovery = 'l1' }}, {{ name = 'b' }}]"),
    );
    lab.ok("simulate few.toml -o out");
    let exact = [0, 1, 2, 3].map(|row| figure(&lab.json("out/report.json"), row, "exact"));
    assert!(exact[0] < 0.2 && exact[1..].iter().all(|&share| share > 0.9), "{exact:?}");
    lab.write("both.toml", lab.text("few.toml") + "\ndata.length = 50");
    lab.run("simulate both.toml").exits(2, &["[sparse]", "[data]"]);
}

#[test]
fn every_shipped_experiment_is_valid() {
    // The file is read and checked before the output folder, which is refused here, is looked at.
    let lab = Lab::new();
    lab.write("taken/plot.svg", "");
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/configs/paper")).unwrap() {
        Run::from(lab.command("simulate -o taken").arg(file.unwrap().path()).output().unwrap()).exits(1, &["plot.svg"]);
    }
}

#[test]
fn inspect_finds_the_rank_of_a_matrix_and_says_when_there_is_none() {
    let lab = Lab::new();
    let random = |seed: u32, shape| {
        Array2::from_shape_fn(shape, |(row, column): (usize, usize)| {
            f64::from(hash(seed, row as i32, column as i32)) - 0.5
        })
    };
    let mut coefficients = random(1, (4, 600));
    coefficients.slice_mut(ndarray::s![3, ..300]).fill(0.0);
    ndarray_npy::write_npy(
        lab.path("low.npy"),
        &(random(2, (200, 4)).dot(&coefficients) + random(3, (200, 600)) * 1e-3),
    )
    .unwrap();
    ndarray_npy::write_npy(lab.path("noise.npy"), &random(3, (200, 600))).unwrap();
    assert!(lab.ok("inspect low.npy").out.contains("It suits ReProCS"));
    assert_eq!(lab.json("low_inspected/report.json")["signal_rank"], 4);
    assert!(lab.ok("inspect noise.npy").out.contains("It does not suit ReProCS"));
}

#[test]
fn inspect_counts_a_videos_lamps_and_not_its_people() {
    let lab = Lab::new();
    lab.film("lamps.mp4", 200, 1.0, H264, |time| {
        let lamp =
            |index: u32, x: f32, y: f32| (hash(index, time as i32, 0) - 0.5) * (noise(index, x / 40.0, y / 40.0) - 0.5);
        let shot =
            Shot::new(SIZE, |x, y| lit(wall(x, y), 1.0 + 0.5 * (1..4).map(|index| lamp(index, x, y)).sum::<f32>()));
        with_block(shot, [3.0 * (time - 100.0), 40.0], [24.0, 40.0], cloth)
    });
    assert!(lab.ok("inspect lamps.mp4 --train 80").out.contains("It suits ReProCS"));
    assert_eq!(lab.json("lamps_inspected/report.json")["rank_90"], 3);
    lab.film("pan.mp4", 200, 1.0, H264, |time| Shot::new(SIZE, |x, y| wall(x + 3.0 * time, y)));
    let verdict = lab.ok("inspect pan.mp4").out;
    assert!(verdict.contains("It suits ReProCS"), "{verdict}");
    lab.film("cuts.mp4", 400, 1.0, H264, |time| Shot::new(SIZE, |x, y| wall(x + 500.0 * (time / 60.0).floor(), y)));
    assert!(lab.ok("inspect cuts.mp4 --train 30").out.contains("It does not suit ReProCS"));
    lab.film("water.mp4", 200, 1.0, H264, |time| {
        let ripple = |x: f32, y: f32| if y < 50.0 { 1.0 } else { 0.7 + 0.6 * noise(time as u32, x / 7.0, y / 3.0) };
        Shot::new(SIZE, |x, y| lit(wall(x, y), ripple(x, y)))
    });
    let verdict = lab.ok("inspect water.mp4").out;
    assert!(verdict.contains("It suits ReProCS") && verdict.contains("restless") && !verdict.contains(" not "));
}
