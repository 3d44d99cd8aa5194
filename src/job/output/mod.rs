//! Where results go.

pub mod file;
pub mod folder;
pub mod lock;
pub mod stamp;
mod swap;
pub mod table;
