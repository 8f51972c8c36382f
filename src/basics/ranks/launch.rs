//! Finding out that a launcher started this process as one of several, and joining the others.

use super::Ranks;
use crate::basics::error::{Error, Result};

/// Where launchers put the number of ranks: Open MPI, MVAPICH, MPICH with its kin, and Slurm's `srun`.
/// Slurm's is last, since a launcher that runs inside a job inherits it.
const COUNT_VARIABLES: [&str; 4] = ["OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

/// This process's part in an MPI job. If it is dropped unfinished, as in a panic, all ranks end.
pub struct Launch {
    /// The ranks of the job.
    pub ranks: Ranks,
    #[cfg(feature = "mpi")]
    universe: Option<mpi::environment::Universe>,
}

/// What a launcher says, where it started several ranks.
struct Several {
    variable: &'static str,
    count: usize,
}

impl Several {
    fn find() -> Option<Self> {
        let read = |variable| Some(Self { variable, count: std::env::var(variable).ok()?.parse().ok()? });
        COUNT_VARIABLES.into_iter().find_map(read).filter(|found| found.count > 1)
    }

    fn refusal(&self, problem: &str) -> Error {
        let Self { variable, count } = self;
        Error::Setting(format!(
            "this is one of {count} ranks, but {problem}; or, if each is to train a model of its own, set {variable}=1"
        ))
    }
}

impl Launch {
    /// Joins the other ranks, if a launcher started any.
    pub fn join() -> Result<Option<Self>> {
        Several::find().map(|several| Self::start(&several)).transpose()
    }

    /// For a command whose ranks would all write one file.
    pub fn refuse_ranks() -> Result<()> {
        Several::find().map_or(Ok(()), |several| Err(several.refusal("only firth train uses ranks; start one process")))
    }
}

#[cfg(not(feature = "mpi"))]
impl Launch {
    fn start(several: &Several) -> Result<Self> {
        Err(several.refusal("this firth was built without MPI; install it with --features mpi"))
    }

    /// Waits for all ranks, and leaves the job.
    pub fn finish(self) {}

    /// Ends all ranks at once.
    pub fn abort(&self, status: u8) -> ! {
        std::process::exit(status.into())
    }
}

#[cfg(feature = "mpi")]
impl Launch {
    fn start(several: &Several) -> Result<Self> {
        use mpi::traits::Communicator;

        // One thread of a run's pool makes the calls, and that is not the main thread.
        let (universe, threading) = mpi::initialize_with_threading(mpi::Threading::Serialized)
            .ok_or_else(|| several.refusal("MPI was already started in this process"))?;
        if threading < mpi::Threading::Serialized {
            return Err(several.refusal("its MPI library cannot be called from threads; use one that can"));
        }
        let world = universe.world();
        if world.size() as usize != several.count {
            return Err(several.refusal(&format!(
                "MPI finds {}; use the launcher of the MPI that firth was built with, or srun --mpi=pmix",
                world.size()
            )));
        }

        let mut ranks = Ranks { own: world.rank() as usize, count: several.count, ..Ranks::ALONE };
        let host = mpi::environment::processor_name().unwrap_or_default();
        let hosts = ranks.gather_text(&host);
        ranks.own_on_host = hosts[..ranks.own].iter().filter(|other| **other == host).count();
        ranks.count_on_host = hosts.iter().filter(|other| **other == host).count();
        let cores = format!("{host} {}", allowed_cores().unwrap_or_default());
        ranks.sharing_cores = ranks.gather_text(&cores).iter().filter(|other| **other == cores).count();
        Ok(Self { ranks, universe: Some(universe) })
    }

    /// Waits for all ranks, and leaves the job.
    pub fn finish(mut self) {
        use mpi::traits::CommunicatorCollectives;

        if let Some(universe) = self.universe.take() {
            universe.world().barrier();
        }
    }

    /// Ends all ranks at once.
    pub fn abort(&self, status: u8) -> ! {
        use mpi::traits::Communicator;

        mpi::topology::SimpleCommunicator::world().abort(status.into())
    }
}

#[cfg(feature = "mpi")]
impl Drop for Launch {
    fn drop(&mut self) {
        // Leaving the job in the usual way would wait for ranks that are waiting for this one.
        if self.universe.is_some() {
            self.abort(1);
        }
    }
}

/// The cores that the launcher bound this process to, as Linux lists them.
#[cfg(feature = "mpi")]
fn allowed_cores() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find(|line| line.starts_with("Cpus_allowed_list")).map(String::from)
}
