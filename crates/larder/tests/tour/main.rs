//! The API, as programs that link `larder` write it.

mod live;
mod structures;
