//! The API, as programs that link `larder` write it.

mod structures;
