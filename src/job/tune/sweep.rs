//! A tuning file: clips, fixed settings, and lists of values to combine.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;
use toml::{Table, Value};

use crate::job::settings::layering::{checked, read_table};
use crate::job::{Checked, Layers, Settings};
use crate::media::cdnet;
use crate::{Error, Result};

const MOST_TRIALS: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    clips: Vec<SweptClip>,
    #[serde(default)]
    settings: Table,
    sweep: Table,
}

#[derive(Clone, Deserialize)]
pub struct SweptClip {
    /// Each clip has its own.
    #[serde(skip)]
    pub name: String,
    /// The clips of one category count as one in the mean.
    #[serde(skip)]
    pub category: Option<String>,
    pub input: PathBuf,
    pub truth: Option<PathBuf>,
    #[serde(default)]
    pub truth_offset: i64,
    /// Settings for this clip alone, such as its `train`.
    #[serde(flatten)]
    settings: Table,
}

/// One combination of values.
pub struct Trial {
    /// Its value for each swept key, as it would be typed.
    pub values: Vec<String>,
    pub settings: Settings,
    /// The same for each clip, with the clip's own settings.
    pub by_clip: Vec<Settings>,
}

pub struct Sweep {
    pub clips: Vec<SweptClip>,
    pub keys: Vec<String>,
    pub trials: Vec<Trial>,
}

impl Checked for File {
    fn check(&self) -> Result<(), String> {
        let lengths = self.sweep.values().map(|values| values.as_array().map_or(1, Vec::len));
        match lengths.fold(1usize, usize::saturating_mul) {
            _ if self.clips.is_empty() => Err("it needs at least one [[clips]] entry".into()),
            0 => Err("a list under [sweep] is empty".into()),
            count if count > MOST_TRIALS => {
                Err(format!("[sweep] makes {count} trials, and the limit is {MOST_TRIALS}"))
            }
            _ => Ok(()),
        }
    }
}

impl SweptClip {
    /// The clip with its paths taken from `folder`; or if it is a tree of CDnet's, a clip for each sequence.
    fn found_from(self, folder: &Path) -> Vec<Self> {
        let (input, truth) = (folder.join(&self.input), self.truth.as_ref().map(|truth| folder.join(truth)));
        let clip = |input: PathBuf, truth: Option<PathBuf>, category| {
            let name = if input.is_dir() { input.file_name() } else { input.file_stem() };
            let name = name.unwrap_or_default().display().to_string();
            let own = input.join(cdnet::GROUND_TRUTH).is_dir().then(|| input.clone());
            Self { name, category, truth: truth.or(own), input, ..self.clone() }
        };
        let sequences = cdnet::sequences(&input);
        if sequences.is_empty() {
            return vec![clip(input, truth, None)];
        }
        let truth_of = |name: &str| truth.as_ref().map(|tree| tree.join(name));
        sequences.into_iter().map(|it| clip(it.path, truth_of(&it.name), Some(it.category))).collect()
    }
}

impl Sweep {
    /// Reads the file, and checks the settings of every trial before any is run.
    pub fn read(path: &Path) -> Result<Self> {
        if path.is_dir() {
            let advice = "name it as the `input` under [[clips]] in a TOML file, which also has the values to try";
            return Err(Error::Usage(format!("{}: it is a folder; {advice}", path.display())));
        }
        let File { clips, settings, sweep } =
            checked(read_table(path)?).map_err(|cause| Error::Usage(format!("{}: {cause}", path.display())))?;
        let folder = path.parent().unwrap_or(path);
        let mut clips = clips.into_iter().flat_map(|clip| clip.found_from(folder)).collect_vec();
        // `f_measure` is a column too.
        let mut taken = HashSet::from(["measure".to_owned()]);
        for SweptClip { name, .. } in &mut clips {
            let mut names = [name.clone()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
            *name = names.find(|name| taken.insert(name.clone())).unwrap_or_default();
        }

        let keys: Vec<String> = sweep.keys().cloned().collect();
        let trial = |values: Vec<Value>| {
            let swept: Table = keys.iter().cloned().zip(values.iter().cloned()).collect();
            let resolve = |own: &Table| {
                let mut layers = Layers::default();
                [&settings, own, &swept].into_iter().for_each(|table| layers.table(path, table.clone()));
                layers.resolve()
            };
            Ok(Trial {
                values: values.iter().map(|value| value.as_str().map_or(value.to_string(), String::from)).collect(),
                settings: resolve(&Table::new())?,
                by_clip: clips.iter().map(|clip| resolve(&clip.settings)).collect::<Result<_>>()?,
            })
        };
        let lists = sweep.values().map(|values| values.as_array().cloned().unwrap_or(vec![values.clone()]));
        let trials = lists.multi_cartesian_product().map(trial).collect::<Result<_>>()?;
        Ok(Self { clips, keys, trials })
    }

    /// Says which settings a clip has to itself, if any.
    pub fn own_settings(&self, clip: &SweptClip) -> Option<String> {
        let own = clip.settings.iter().filter(|(key, _)| !self.keys.contains(key));
        let own = own.map(|(key, value)| format!("{key} = {value}")).join(", ");
        (!own.is_empty()).then(|| format!("{} also had {own}, which best.toml leaves out", clip.input.display()))
    }

    /// A trial's values as `--set` takes them.
    pub fn describe(&self, trial: &Trial) -> String {
        self.keys.iter().zip(&trial.values).map(|(key, value)| format!("{key}={value}")).join(" ")
    }
}
