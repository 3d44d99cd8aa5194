//! Scoring by the rules of CDnet 2014.

use itertools::Itertools;
use serde::Serialize;

use crate::scene::Mask;

/// What a frame truly holds. Pixels in neither mask are not scored.
pub struct Truth {
    pub moving: Mask,
    pub still: Mask,
}

/// Counts of scored pixels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Confusion {
    hits: u64,
    false_alarms: u64,
    moving: u64,
    still: u64,
}

/// CDnet's seven measures, and the counts behind them. One whose denominator is zero is `None`.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Measures {
    /// TP / (TP + FN).
    pub recall: Option<f64>,
    /// TN / (TN + FP).
    pub specificity: Option<f64>,
    /// FP / (FP + TN).
    pub false_positive_rate: Option<f64>,
    /// FN / (TP + FN).
    pub false_negative_rate: Option<f64>,
    /// 100 (FN + FP) / (TP + FN + FP + TN).
    pub percent_wrong: Option<f64>,
    /// TP / (TP + FP).
    pub precision: Option<f64>,
    /// 2 TP / (2 TP + FP + FN).
    pub f_measure: Option<f64>,
    /// TP: foreground that was found.
    pub true_positives: u64,
    /// FP: background that was taken for foreground.
    pub false_positives: u64,
    /// FN: foreground that was missed.
    pub false_negatives: u64,
    /// TN: background that was left alone.
    pub true_negatives: u64,
}

impl Measures {
    /// The mean of each measure where it is defined, and the sum of each count.
    pub(crate) fn mean(all: &[Self]) -> Self {
        let mean = |measure: fn(&Self) -> Option<f64>| {
            let defined = all.iter().filter_map(measure).collect_vec();
            (!defined.is_empty()).then(|| defined.iter().sum::<f64>() / defined.len() as f64)
        };
        let sum = |count: fn(&Self) -> u64| all.iter().map(count).sum();
        Self {
            recall: mean(|it| it.recall),
            specificity: mean(|it| it.specificity),
            false_positive_rate: mean(|it| it.false_positive_rate),
            false_negative_rate: mean(|it| it.false_negative_rate),
            percent_wrong: mean(|it| it.percent_wrong),
            precision: mean(|it| it.precision),
            f_measure: mean(|it| it.f_measure),
            true_positives: sum(|it| it.true_positives),
            false_positives: sum(|it| it.false_positives),
            false_negatives: sum(|it| it.false_negatives),
            true_negatives: sum(|it| it.true_negatives),
        }
    }

    /// The seven, in CDnet's order.
    pub fn seven(&self) -> [Option<f64>; 7] {
        let Self { recall, specificity, false_positive_rate, false_negative_rate, percent_wrong, .. } = *self;
        [recall, specificity, false_positive_rate, false_negative_rate, percent_wrong, self.precision, self.f_measure]
    }
}

impl Truth {
    pub fn is_scored(&self) -> bool {
        self.moving.area() + self.still.area() > 0
    }
}

impl Confusion {
    pub fn add(&mut self, mask: &Mask, truth: &Truth) {
        self.hits += mask.overlap(&truth.moving) as u64;
        self.false_alarms += mask.overlap(&truth.still) as u64;
        self.moving += truth.moving.area() as u64;
        self.still += truth.still.area() as u64;
    }

    pub fn measures(self) -> Measures {
        let Self { hits, false_alarms, moving, still } = self;
        let (misses, rejections) = (moving - hits, still - false_alarms);
        let ratio = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        Measures {
            recall: ratio(hits, moving),
            specificity: ratio(rejections, still),
            false_positive_rate: ratio(false_alarms, still),
            false_negative_rate: ratio(misses, moving),
            percent_wrong: ratio(100 * (misses + false_alarms), moving + still),
            precision: ratio(hits, hits + false_alarms),
            f_measure: ratio(2 * hits, hits + false_alarms + moving),
            true_positives: hits,
            false_positives: false_alarms,
            false_negatives: misses,
            true_negatives: rejections,
        }
    }
}
