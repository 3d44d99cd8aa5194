//! Events are named by the local time of their start.

use std::path::Path;
use std::time::Duration;

use jiff::ZonedDateTime;

use crate::job::footage::analysis::Namer;
use crate::job::sinks::clips::CLIPS;
use crate::job::sinks::events::THUMBNAILS;
use crate::media::CLIP_KINDS;

/// A name that is taken in `folder`, as when the clocks go back, gets a number.
pub fn namer(folder: &Path) -> Namer<'_> {
    let mut last = (String::new(), 0);
    Box::new(move |age| {
        let time = ZonedDateTime::now().saturating_sub(Duration::try_from_secs_f64(age).unwrap_or_default());
        let time = time.strftime("%Y-%m-%d_%H-%M-%S").to_string();
        let name = |number: u64| if number == 0 { time.clone() } else { format!("{time}_{number:03}") };
        let is_free = |number: &u64| {
            let kinds = CLIP_KINDS.iter().map(|kind| (CLIPS, kind.1)).chain([(THUMBNAILS, "png")]);
            kinds
                .map(|(within, extension)| folder.join(within).join(format!("{}.{extension}", name(*number))))
                .all(|path| path.symlink_metadata().is_err())
        };
        let number = (if last.0 == time { last.1 + 1 } else { 0 }..).find(is_free).unwrap_or(0);
        last = (time.clone(), number);
        name(number)
    })
}
