//! Copying what is intact from a damaged directory into a new one.

use crate::directory::Directory;
use crate::disk::Disk;
use crate::frame::{HEADER_BYTES, Identity, Role};
use crate::manifest::{Listed, Manifest};
use crate::recover::{Damage, recover};
use crate::{ErrorKind, Loss, Progress, Result, Salvage, snapshot};
use larder::StoreBuilder;
use larder::journal::Image;

pub(crate) fn salvage(
    from: &Directory,
    to: impl Disk + 'static,
    settings: StoreBuilder,
    on_progress: &mut dyn FnMut(Progress),
) -> Result<Salvage> {
    let to = Directory::lock_empty(to)?;
    let mut losses = Vec::new();
    let manifest = match from.read_manifest() {
        Err(cause) if cause.kind() != ErrorKind::NewerFormat => {
            let path = cause.path().map(Into::into).unwrap_or_default();
            losses.push(Loss { path, bytes: 0..0, cause });
            infer_manifest(from)?
        }
        manifest => manifest?,
    };
    let found = recover(from, &manifest, settings, Damage::Skip, on_progress)?;
    losses.extend(found.losses.into_iter().chain(found.report.torn_tail));
    let store = found.loader.finish(None);

    let (mut manifest, generation) = (to.new_manifest(), 1);
    let file = to.put(manifest.identity(Role::Snapshot, generation), |frames| {
        snapshot::write(Image::take(&store, || {}), frames).map(drop)
    })?;
    manifest.snapshot = Some(Listed { generation, bytes: file.len() });
    to.put_manifest(&manifest)?;
    to.sync()?;
    Ok(Salvage { keys: store.stats().keys, losses })
}

/// A file gets its name only once it is complete, so the newest snapshot is a real state, and the
/// logs from its generation on continue it.
fn infer_manifest(directory: &Directory) -> Result<Manifest> {
    let listed = |generation| Listed { generation, bytes: HEADER_BYTES };
    let snapshot = directory.generations(Role::Snapshot)?.pop();
    let mut logs = directory.generations(Role::Log)?;
    logs.retain(|&log| Some(log) >= snapshot);
    // Replay must stop at a log that is missing, so the first such is listed too.
    let mut expected = snapshot.or(logs.first().copied()).unwrap_or(0)..;
    if let Some(at) = logs.iter().position(|&log| Some(log) != expected.next()) {
        logs.insert(at, expected.start - 1);
    }
    let logs = logs.into_iter().map(listed).collect();
    let manifest = Manifest { snapshot: snapshot.map(listed), logs, ..Manifest::empty(0) };
    let id_in =
        |file: Identity| Some(directory.read(file).ok()?.0.header(file.role).ok()?.store_id);
    let store_id = manifest.files().find_map(|(file, _)| id_in(file)).unwrap_or(0);
    Ok(Manifest { store_id, ..manifest })
}
