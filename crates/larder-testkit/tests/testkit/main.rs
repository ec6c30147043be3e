//! The kit's own behaviour, and Larder under it, in one binary so that it links once.

mod agreement;
mod generating;
mod histories;
mod namespaces;
mod simulation;
mod stand_in;
mod support;
mod tour;
