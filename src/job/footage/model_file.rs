//! A model on disk: a NumPy `.npz` archive.

use std::any::type_name;
use std::error::Error as Cause;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use ndarray::{Array, Array2, Array3, ArrayView, Dimension, Ix0, arr0};
use ndarray_npy::{NpzWriter, ViewElement, ViewNpyExt};
use zip::ZipArchive;

use crate::error::{At, refuse};
use crate::job::output::file::replace_file;
use crate::media::{MOST_HEADER_BYTES, MOST_PIXELS, read_header};
use crate::scene::{Keyframe, Memory, Model, Options, Separator};
use crate::{Error, Result};

const FORMAT_VERSION: i64 = 2;
const PLATE: [&str; 3] = ["plate_y", "plate_u", "plate_v"];
const MEMORY_PLATE: [&str; 3] = ["memory_y", "memory_u", "memory_v"];
const MOST_RANK: usize = *Options::RANKS.end();

type Attempt<T> = Result<T, Box<dyn Cause>>;

pub fn save(path: &Path, model: &Model) -> Result<()> {
    let pack = || -> Attempt<Vec<u8>> {
        let mut archive = NpzWriter::new(Cursor::new(Vec::new()));
        archive.add_array("format_version", &arr0(FORMAT_VERSION))?;
        for (index, view) in std::iter::once(model).chain(&model.earlier).enumerate() {
            let name = |name: &str| format!("{}{name}", prefix(index));
            archive.add_array(name("cell"), &arr0(view.cell as i64))?;
            archive.add_array(name("basis"), &view.basis)?;
            archive.add_array(name("energies"), &view.energies)?;
            archive.add_array(name("noise"), &view.noise)?;
            archive.add_array(name("activity"), &view.activity)?;
            archive.add_array(name("agreement"), &arr0(view.agreement))?;
            PLATE.iter().zip(&view.plate).try_for_each(|(own, plane)| archive.add_array(name(own), plane))?;
            if let Some(Memory { kinds, relative, plate }) = &view.memory {
                archive.add_array(name("memory_kinds"), kinds)?;
                archive.add_array(name("memory_relative"), relative)?;
                MEMORY_PLATE.iter().zip(plate).try_for_each(|(own, plane)| archive.add_array(name(own), plane))?;
            }
            for (number, Keyframe { pose, plate, statistics, unknown }) in (1..).zip(&view.keyframes) {
                let name = |own: &str| name(&in_keyframe(number, own));
                archive.add_array(name("pose"), pose)?;
                archive.add_array(name("statistics"), statistics)?;
                archive.add_array(name("unknown"), unknown)?;
                PLATE.iter().zip(plate).try_for_each(|(own, plane)| archive.add_array(name(own), plane))?;
            }
        }
        Ok(archive.finish()?.into_inner())
    };
    replace_file(path, &pack().at(path, "write")?)
}

/// A separator for frames of `size`, from the model at `path`.
pub fn load(path: &Path, size: (usize, usize), options: &Options) -> Result<Separator> {
    let damaged = |cause: &dyn Cause| {
        Error::file(path, format!("it is damaged, or not a model ({cause}); make one with `reprocs train`"))
    };
    let mut archive = ZipArchive::new(File::open(path).at(path, "open")?).map_err(|cause| damaged(&cause))?;
    let version = version_of(&mut archive).map_err(|cause| damaged(&*cause))?;
    if !(1..=FORMAT_VERSION).contains(&version) {
        refuse!(
            path,
            "its format is version {version}, and this reprocs reads up to {FORMAT_VERSION}; upgrade reprocs"
        );
    }
    let luma: Array2<u8> = take(&mut archive, PLATE[0], MOST_PIXELS).map_err(|cause| damaged(&*cause))?;
    let (height, width) = luma.dim();
    if (width, height) != size {
        let cause = format!("it is for frames of {width} x {height}, but the video's are {} x {}", size.0, size.1);
        refuse!(path, "{cause}; train one at that size");
    }
    let mut unpack = || -> Attempt<Model> {
        let mut model = view(&mut archive, 0, version, size)?;
        let count = (1..=Model::MOST_EARLIER).take_while(|&index| holds(&archive, index, "basis")).count();
        model.earlier = (1..=count).map(|index| view(&mut archive, index, version, size)).collect::<Attempt<_>>()?;
        Ok(model)
    };
    let model = unpack().map_err(|cause| damaged(&*cause))?;
    Separator::from_model(&model, options).map_err(|cause| damaged(&cause))
}

/// What the names of a view's arrays begin with. View 0 is the present one.
fn prefix(view: usize) -> String {
    if view == 0 { String::new() } else { format!("earlier_{view}_") }
}

fn in_keyframe(number: usize, name: &str) -> String {
    format!("keyframe_{number}_{name}")
}

fn holds(archive: &ZipArchive<File>, view: usize, name: &str) -> bool {
    archive.index_for_name(&format!("{}{name}.npy", prefix(view))).is_some()
}

fn view(archive: &mut ZipArchive<File>, index: usize, version: i64, (width, height): (usize, usize)) -> Attempt<Model> {
    let name = |name: &str| format!("{}{name}", prefix(index));
    let cell: usize = take::<i64, Ix0>(archive, &name("cell"), 1)?.into_scalar().try_into()?;
    let entries = 3 * width.div_ceil(cell.max(2)).max(3) * height.div_ceil(cell.max(2)).max(3);
    // A keyframe's margin is a cell at least, so even in the smallest frames it has under nine times their area.
    let planes = |archive: &mut ZipArchive<File>, names: [&str; 3]| -> Attempt<[Array2<u8>; 3]> {
        let [y, u, v] =
            names.map(|own| take(archive, &name(own), 9 * width.max(cell.min(256)) * height.max(cell.min(256))));
        Ok([y?, u?, v?])
    };
    let count =
        (1..=Model::MOST_KEYFRAMES).take_while(|&number| holds(archive, index, &in_keyframe(number, "pose"))).count();
    let keyframe = |number: usize| -> Attempt<Keyframe> {
        let name = |own: &str| name(&in_keyframe(number, own));
        Ok(Keyframe {
            pose: take(archive, &name("pose"), 9)?,
            statistics: take(archive, &name("statistics"), 12 * entries)?,
            unknown: take(archive, &name("unknown"), 3 * entries)?,
            plate: planes(archive, PLATE.map(|own| in_keyframe(number, own)).each_ref().map(String::as_str))?,
        })
    };
    let keyframes = (1..=count).map(keyframe).collect::<Attempt<_>>()?;
    let mut noise = take(archive, &name("noise"), entries)?;
    let activity = if version == 1 { migrate_from_1(&mut noise) } else { take(archive, &name("activity"), entries)? };
    let memory = holds(archive, index, "memory_kinds").then(|| -> Attempt<Memory> {
        Ok(Memory {
            kinds: take(archive, &name("memory_kinds"), entries)?,
            relative: take(archive, &name("memory_relative"), entries)?,
            plate: planes(archive, MEMORY_PLATE)?,
        })
    });
    Ok(Model {
        cell,
        basis: take(archive, &name("basis"), MOST_RANK * entries)?,
        energies: take(archive, &name("energies"), MOST_RANK)?,
        noise,
        activity,
        agreement: take(archive, &name("agreement"), 1)?.into_scalar(),
        plate: planes(archive, PLATE)?,
        memory: memory.transpose()?,
        keyframes,
        earlier: Vec::new(),
    })
}

/// Format 1 measured texture by another formula, and had no activity. On plain noise each is a fixed multiple.
fn migrate_from_1(noise: &mut Array3<f32>) -> Array2<f32> {
    noise.outer_iter_mut().skip(2).for_each(|mut texture| texture *= 1.6);
    noise.outer_iter().next().map_or(Array2::default((0, 0)), |luma| &luma * std::f32::consts::SQRT_2)
}

/// Whether the file is a model of any version.
pub fn is_model(path: &Path) -> bool {
    File::open(path)
        .ok()
        .and_then(|file| ZipArchive::new(file).ok())
        .is_some_and(|mut archive| version_of(&mut archive).is_ok())
}

fn version_of(archive: &mut ZipArchive<File>) -> Attempt<i64> {
    Ok(take(archive, "format_version", 1)?.into_scalar())
}

/// An array of at most `most` numbers. Reads the bytes first, so that the checksum is tested and a false shape cannot ask for memory.
fn take<T: ViewElement + Clone, D: Dimension>(
    archive: &mut ZipArchive<File>,
    name: &str,
    most: usize,
) -> Attempt<Array<T, D>> {
    let (entry, mut bytes) = (archive.by_name(&format!("{name}.npy"))?, Vec::new());
    let limit = (most * size_of::<T>() + MOST_HEADER_BYTES) as u64;
    if entry.size() > limit {
        return Err(format!("{name} takes {} bytes, and the limit for such frames is {limit}", entry.size()).into());
    }
    entry.take(limit + 1).read_to_end(&mut bytes)?;
    read_header(&mut &bytes[..])?;
    let array =
        ArrayView::view_npy(&bytes).map_err(|cause| format!("{name} should hold {}: {cause}", type_name::<T>()));
    Ok(array?.to_owned())
}
