//! Measurements that need a process of their own, with a heap that nothing has used yet.

use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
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
        let output = output_of_this_program(["--job", self.name].map(OsString::from))
            .with_context(|| format!("the job {} failed", self.name))?;
        Ok(output.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }

    /// The child's half of [`run_in_child`](Self::run_in_child).
    pub fn run_here(&self) -> Result<()> {
        let bytes: Vec<u8> = (self.work)()?.into_iter().flat_map(u64::to_le_bytes).collect();
        let mut parent = std::io::stdout().lock();
        parent.write_all(&bytes)?;
        Ok(parent.flush()?)
    }
}

/// Starts this program again with `arguments`, and returns what it prints.
pub fn output_of_this_program(arguments: impl IntoIterator<Item = OsString>) -> Result<Vec<u8>> {
    let output =
        Command::new(std::env::current_exe()?).args(arguments).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "it ended with {}", output.status);
    Ok(output.stdout)
}

/// The resident size of this process.
pub fn resident_bytes() -> Result<u64> {
    Ok(memory_stats::memory_stats().context("cannot read the resident size")?.physical_mem as u64)
}
