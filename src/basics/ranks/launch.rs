//! Finding out that a launcher started this process as one of several, and joining the others.

use super::Ranks;
use crate::basics::error::{Error, Result};

/// Where launchers put the number of ranks: Open MPI, MVAPICH, MPICH with its kin, and Slurm's `srun`.
/// Slurm's is last, since a launcher that runs inside a job inherits it.
const COUNT_VARIABLES: [&str; 4] = ["OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE", SLURM_COUNT];
const SLURM_COUNT: &str = "SLURM_STEP_NUM_TASKS";
/// The number of the step that `salloc` opens a shell in.
const INTERACTIVE_STEP: &str = "4294967290";
/// What a core shows as, with simultaneous multithreading.
const CPUS_OF_A_CORE: usize = 2;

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
    /// Even if it started only one.
    fn launched() -> Option<Self> {
        let read = |variable| Some(Self { variable, count: std::env::var(variable).ok()?.parse().ok()? });
        COUNT_VARIABLES.into_iter().find_map(read).filter(|found| found.variable != SLURM_COUNT || !is_in_slurm_shell())
    }

    fn find() -> Option<Self> {
        Self::launched().filter(|found| found.count > 1)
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

    /// Says what a launcher's defaults would cost in silence: idle cores, and the checkpoint of a stopped job.
    pub fn advise(ranks: Ranks) {
        let Some(Several { variable, .. }) = Several::launched() else { return };
        let is_slurm = variable == SLURM_COUNT;
        let (own, all) = (allowed_cpus().map_or(usize::MAX, |mask| count_bits(&mask)), cpus_of_host());
        let in_use = own.saturating_mul(ranks.count_on_host / ranks.sharing_cores);
        if own <= CPUS_OF_A_CORE && in_use < all {
            let flag = if is_slurm { "srun --cpus-per-task N" } else { "mpirun --bind-to none" };
            tracing::warn!("the launcher binds each rank to {own} of this host's {all} CPUs; {flag} gives it more");
        }
        let sender = if is_slurm { "scancel --signal USR1" } else { "kill -USR1 to mpirun" };
        tracing::info!(
            "to stop with a checkpoint, send {sender}; after Ctrl-C or SIGTERM a launcher may not wait for it"
        );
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
        let cores = format!("{host} {}", allowed_cpus().unwrap_or_default());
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

/// Whether this process was typed into a shell that Slurm opened, which has the variables of the whole step.
fn is_in_slurm_shell() -> bool {
    let variable = |name: &str| std::env::var(name).ok();
    let task = variable("SLURM_TASK_PID").unwrap_or_default();
    // The tasks that such a shell starts inherit its port, but read from pipes.
    let input = std::fs::read_link(format!("/proc/{task}/fd/0"));
    let has_terminal = variable("SLURM_PTY_PORT").is_some() && input.map_or(true, |path| path.starts_with("/dev/pts"));
    let is_interactive = has_terminal || variable("SLURM_STEP_ID").as_deref() == Some(INTERACTIVE_STEP);
    is_interactive && task != std::process::id().to_string()
}

/// The CPUs that the launcher bound this process to, as Linux gives their mask.
fn allowed_cpus() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| line.strip_prefix("Cpus_allowed:")).map(String::from)
}

fn count_bits(mask: &str) -> usize {
    mask.chars().filter_map(|digit| digit.to_digit(16)).map(|bits| bits.count_ones() as usize).sum()
}

fn cpus_of_host() -> usize {
    let Ok(mut system) = sysinfo::System::new() else { return 0 };
    system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
    system.cpus().len()
}
