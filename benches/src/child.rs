//! Measurements that need a process of their own, with a heap that nothing has used yet.

use anyhow::{Context, Result, ensure};
use std::io::Write;
use std::process::{Command, Stdio};

/// Work that this program does when it is started as `--job NAME`.
#[derive(Debug)]
pub struct Job {
    pub name: &'static str,
    pub work: fn() -> Result<Vec<u64>>,
}

impl Job {
    /// Does the work in a new process, and returns its figures.
    pub fn run_in_child(&self) -> Result<Vec<u64>> {
        let output = Command::new(std::env::current_exe()?)
            .args(["--job", self.name])
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(output.status.success(), "the job {} ended with {}", self.name, output.status);
        Ok(output.stdout.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }

    /// The child's half of [`run_in_child`](Self::run_in_child).
    pub fn run_here(&self) -> Result<()> {
        let bytes: Vec<u8> = (self.work)()?.into_iter().flat_map(u64::to_le_bytes).collect();
        let mut parent = std::io::stdout().lock();
        parent.write_all(&bytes)?;
        Ok(parent.flush()?)
    }
}

/// The resident size of this process.
pub fn resident_bytes() -> Result<u64> {
    Ok(memory_stats::memory_stats().context("cannot read the resident size")?.physical_mem as u64)
}
