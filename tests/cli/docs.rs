//! The manual's commands, run as they are written.

use std::path::Path;

use crate::kit::*;

/// Runs every `sh` block of a page in a folder that has the project's samples and configs. Blocks marked
/// `console` need what a test cannot count on, such as a cluster.
fn run_blocks(page: &str) -> Lab {
    let (lab, root) = (Lab::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    for folder in ["sample_videos", "configs"] {
        std::os::unix::fs::symlink(root.join(folder), lab.path(folder)).unwrap();
    }
    let text = std::fs::read_to_string(root.join(page)).unwrap();
    let blocks: Vec<&str> = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let run = lab.shell(block);
        assert_eq!(run.code, Some(0), "{block}{}", run.err);
    }
    lab
}

#[test]
fn the_readme_works_and_the_samples_are_separated_well() {
    let lab = run_blocks("README.md");
    lab.ok("separate sample_videos/pond.mp4 --outputs masks");
    for name in ["plaza", "pond"] {
        let scores = lab.ok(&format!("evaluate {name}_separated sample_videos/{name}.truth.mkv --json")).out;
        assert!(
            serde_json::from_str::<serde_json::Value>(&scores).unwrap()["f_measure"].as_f64().unwrap() > 0.9,
            "{scores}"
        );
    }
}

#[test]
fn the_guide_works() {
    run_blocks("docs/guide.md");
}
