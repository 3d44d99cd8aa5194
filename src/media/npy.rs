//! The header of a NumPy array, and the types of its numbers.

use std::io::Read;

use ndarray_npy::npy::header::Header;

/// NumPy's own limit.
pub const MOST_HEADER_BYTES: usize = 10_000;
/// An array of numbers has two levels of brackets. The parser's time doubles with each.
const MOST_BRACKETS: usize = 8;

/// Reads a header, and nothing after it.
pub fn read_header(file: &mut impl Read) -> Result<Header, String> {
    let foreign = |cause: &dyn std::fmt::Display| format!("it is not a .npy file ({cause}); save it with numpy.save");
    let mut bytes = Vec::new();
    let mut more = |count: usize, bytes: &mut Vec<u8>| file.take(count as u64).read_to_end(bytes);
    more(8, &mut bytes).map_err(|cause| foreign(&cause))?;
    if bytes.starts_with(b"\x93NUMPY") {
        more(if bytes.get(6) == Some(&1) { 2 } else { 4 }, &mut bytes).map_err(|cause| foreign(&cause))?;
        let length = bytes.iter().skip(8).rfold(0, |length, &byte| length << 8 | usize::from(byte));
        if length > MOST_HEADER_BYTES {
            return Err(format!("its header claims {length} bytes, and the limit is {MOST_HEADER_BYTES}"));
        }
        more(length, &mut bytes).map_err(|cause| foreign(&cause))?;
    }
    if bytes.iter().skip(10).filter(|byte| b"([{".contains(byte)).count() > MOST_BRACKETS {
        return Err(format!("its header has more brackets than the limit of {MOST_BRACKETS}; save plain numbers"));
    }
    Header::from_reader(&mut &bytes[..]).map_err(|cause| foreign(&cause))
}

/// A type of number, as it is stored.
#[derive(Clone, Copy)]
pub struct Number {
    /// NumPy's name for it, such as `u2`.
    pub name: &'static str,
    pub bytes: usize,
    /// Appends the numbers that some bytes hold.
    pub decode: fn(&[u8], &mut Vec<f64>),
}

impl Number {
    pub fn of(header: &Header) -> Result<Self, String> {
        let named = header.type_descriptor.as_string().and_then(|name| Self::named(name));
        named.ok_or(format!("its type is {}; save it as float32, float64 or integers", header.type_descriptor))
    }

    /// The type that NumPy describes so, as in `>f4`.
    pub fn named(descriptor: &str) -> Option<Self> {
        macro_rules! types {
            ($($name:literal => $type:ty),*) => {
                match descriptor.split_at_checked(1)? {
                    $((">", $name) => Some(Self { name: $name, bytes: size_of::<$type>(), decode: |bytes, out| {
                        out.extend(bytes.as_chunks().0.iter().map(|&item| <$type>::from_be_bytes(item) as f64))
                    }}),
                    (_, $name) => Some(Self { name: $name, bytes: size_of::<$type>(), decode: |bytes, out| {
                        out.extend(bytes.as_chunks().0.iter().map(|&item| <$type>::from_le_bytes(item) as f64))
                    }}),)*
                    _ => None,
                }
            };
        }
        types!(
            "f4" => f32, "f8" => f64, "i1" => i8, "i2" => i16, "i4" => i32, "i8" => i64,
            "b1" => u8, "u1" => u8, "u2" => u16, "u4" => u32, "u8" => u64
        )
    }
}
