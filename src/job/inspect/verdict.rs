//! From the measures to a verdict in words.

use serde::Serialize;

use crate::job::Status;
use crate::job::footage::tally::Tally;
use crate::lab::survey::Survey;
use crate::scene::Options;

/// In video, changes of fewer levels than this matter to nothing, whatever their shape.
const CALM: f64 = 2.5;

/// What [`inspect`](super::inspect) found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// `Partial` if the video is damaged.
    pub status: Status,
    /// What the user should know of the input, in sentences.
    pub warnings: Vec<String>,
    /// The measures of the paper's Section IX-A.
    #[serde(flatten)]
    pub survey: Survey,
    /// Whether ReProCS should work on it.
    pub suitable: bool,
    /// Why, in sentences.
    pub findings: Vec<String>,
    /// Settings worth trying, each as `KEY=VALUE`, parted by spaces where they go together.
    pub suggestions: Vec<String>,
}

pub fn judge(survey: Survey, video: Option<Tally>, damage: Option<String>) -> Inspection {
    let (suitable, findings, suggestions) = match video {
        Some(tally) => judge_video(&survey, &tally),
        None => judge_matrix(&survey),
    };
    Inspection {
        status: Status::of(damage.is_some()),
        survey,
        suitable,
        findings,
        suggestions,
        warnings: Vec::from_iter(damage),
    }
}

/// Whether it suits, why, and what to try.
type Verdict = (bool, Vec<String>, Vec<String>);

/// The rank of the changes, and that in words, if they are low-rank.
fn low_rank(survey: &Survey) -> Option<(usize, String)> {
    let (rank, percent) = (survey.rank_90.min(survey.signal_rank), 100.0 * survey.signal_share.min(0.9));
    (survey.signal_share >= 0.8 && 4 * rank <= survey.steps.min(survey.length))
        .then(|| (rank, format!("it is low-rank: {rank} directions hold {percent:.0}% of its changes")))
}

/// What the subspace cannot hold is left to the network, so only the run itself can show that a video does not suit.
fn judge_video(survey: &Survey, tally: &Tally) -> Verdict {
    let (misgivings, variation) = (tally.misgivings(), survey.variation);
    if !misgivings.is_empty() {
        return (false, misgivings, Vec::new());
    }
    let (finding, suggestion) = match low_rank(survey) {
        _ if variation < CALM => (format!("the background barely changes ({variation:.1} levels)"), None),
        Some((rank, finding)) => {
            let wanted = (rank + 2).min(*Options::RANKS.end());
            (finding, (rank > Options::default().rank).then(|| format!("rank={wanted}")))
        }
        None => {
            let restless = format!("the background is restless ({variation:.1} levels), as water or leaves are");
            (format!("{restless}: the subspace follows its light, and the network discounts the rest"), None)
        }
    };
    (true, vec![finding], Vec::from_iter(suggestion))
}

fn judge_matrix(survey: &Survey) -> Verdict {
    let &Survey { steps, variation, rank_90, signal_rank, block, denseness, first_size, .. } = survey;
    let Some((_, finding)) = low_rank(survey) else {
        let cause = format!("it is not low-rank: it takes {rank_90} directions to hold 90% of its changes");
        return (false, vec![format!("{cause}, so outliers must stand well above {variation:.2}")], Vec::new());
    };
    let (mut findings, mut suggestions) = (vec![finding], Vec::new());
    if let Some(added) = survey.new_directions.iter().max().filter(|&&added| added > 0 && first_size > 0.3) {
        findings.push(format!(
            "new directions come abruptly, up to {added} in {block} steps; expect brief errors after each"
        ));
        suggestions.extend((steps >= 800).then(|| format!("train={}", steps / 2)));
    }
    if denseness > 0.7 {
        findings.push(
            "some of its changes are confined to a few entries, where they are hard to tell from outliers".into(),
        );
    }
    if 5 * signal_rank > 200 {
        suggestions.push(format!("train={} max_rank={}", 5 * signal_rank, 2 * signal_rank));
    }
    (true, findings, suggestions)
}
