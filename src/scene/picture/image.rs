//! Frames as codecs hold them: 8-bit YUV 4:2:0 in video range.

use crate::{Error, Result};

/// The level of black in luma, and of grey in the two chroma planes.
pub const ZERO: [u8; 3] = [16, 128, 128];

/// One plane of a picture, whose rows may be padded.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    pub(crate) data: &'a [u8],
    pub(crate) stride: usize,
    pub(crate) width: usize,
    pub(crate) height: usize,
}

impl<'a> Plane<'a> {
    /// Row `y`, without its padding. Past the bottom, the last row.
    pub fn row(&self, y: usize) -> &'a [u8] {
        &self.data[y.min(self.height - 1) * self.stride..][..self.width]
    }
}

/// A borrowed frame: Y, U and V planes, the last two at half the size, rounded up.
#[derive(Clone, Copy)]
pub struct Picture<'a> {
    pub(crate) planes: [Plane<'a>; 3],
}

impl<'a> Picture<'a> {
    /// Wraps three planes, each given as its bytes and the distance between its rows.
    pub fn new(width: usize, height: usize, planes: [(&'a [u8], usize); 3]) -> Result<Self> {
        let picture = Self::wrap(width, height, planes);
        let whole = |plane: &Plane| {
            let needed = plane.stride.saturating_mul(plane.height - 1).saturating_add(plane.width);
            plane.stride >= plane.width && plane.data.len() >= needed
        };
        if width == 0 || height == 0 || !picture.planes.iter().all(whole) {
            return Err(Error::Usage(format!("the planes do not hold a {width} x {height} YUV 4:2:0 picture")));
        }
        Ok(picture)
    }

    pub(crate) fn wrap(width: usize, height: usize, planes: [(&'a [u8], usize); 3]) -> Self {
        let planes = std::array::from_fn(|index| {
            let (width, height) = plane_size(width, height, index);
            Plane { data: planes[index].0, stride: planes[index].1, width, height }
        });
        Self { planes }
    }

    /// Width and height in pixels.
    pub fn size(&self) -> (usize, usize) {
        (self.planes[0].width, self.planes[0].height)
    }

    /// The Y, U and V planes.
    pub fn planes(&self) -> [Plane<'a>; 3] {
        self.planes
    }

    /// A copy that owns its pixels.
    pub fn to_image(&self) -> Image {
        let (width, height) = self.size();
        let planes = self.planes.map(|plane| Vec::from_iter((0..plane.height).map(|y| plane.row(y))).concat());
        Image { width, height, planes }
    }
}

/// An owned frame.
#[derive(Clone)]
pub struct Image {
    width: usize,
    height: usize,
    pub(crate) planes: [Vec<u8>; 3],
}

impl Image {
    pub(crate) fn black(width: usize, height: usize) -> Self {
        let planes = std::array::from_fn(|index| {
            let (width, height) = plane_size(width, height, index);
            vec![ZERO[index]; width * height]
        });
        Self { width, height, planes }
    }

    /// A view of the pixels.
    pub fn picture(&self) -> Picture<'_> {
        let plane = |index: usize| (&self.planes[index][..], plane_size(self.width, self.height, index).0);
        Picture::wrap(self.width, self.height, [0, 1, 2].map(plane))
    }

    pub(crate) fn row_mut(&mut self, plane: usize, y: usize) -> &mut [u8] {
        let width = plane_size(self.width, self.height, plane).0;
        &mut self.planes[plane][y * width..][..width]
    }

    /// The pixels, to draw on.
    pub(crate) fn canvas(&mut self) -> Canvas<'_> {
        let (width, half) = (self.width, self.width.div_ceil(2));
        let [y, u, v] = &mut self.planes;
        Canvas { width, height: self.height, planes: [(y, width), (u, half), (v, half)] }
    }
}

/// A frame to draw on: an [`Image`], or an encoder's own buffer.
pub struct Canvas<'a> {
    pub(crate) width: usize,
    pub(crate) height: usize,
    /// Each plane's bytes, and the distance between its rows.
    pub(crate) planes: [(&'a mut [u8], usize); 3],
}

impl Canvas<'_> {
    pub(crate) fn rows(&mut self, plane: usize) -> impl Iterator<Item = &mut [u8]> {
        let (width, height) = plane_size(self.width, self.height, plane);
        let (data, stride) = &mut self.planes[plane];
        data.chunks_mut(*stride).take(height).map(move |row| &mut row[..width])
    }

    /// Copies `source`, of this size.
    pub(crate) fn copy(&mut self, source: Picture) {
        for (index, plane) in source.planes.into_iter().enumerate() {
            self.rows(index).enumerate().for_each(|(y, row)| row.copy_from_slice(plane.row(y)));
        }
    }
}

fn plane_size(width: usize, height: usize, index: usize) -> (usize, usize) {
    if index == 0 { (width, height) } else { (width.div_ceil(2), height.div_ceil(2)) }
}
