//! A private Slurm of one node, on the loopback address, run by the user who runs the tests.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, path::Path, process::Command};

use super::{
    Outcome, Sandbox,
    background::{Background, wait_until},
};

pub struct Cluster {
    /// They end before their folder goes.
    daemons: Vec<Background>,
    folder: Sandbox,
}

impl Cluster {
    pub fn start() -> Self {
        let folder = Sandbox::new();
        folder.write("slurm.conf", configuration(&folder));
        folder.write("key", format!("the secret of {}", folder.path("").display()).repeat(4));
        fs::set_permissions(folder.path("key"), fs::Permissions::from_mode(0o600)).unwrap();
        let mut cluster = Self { daemons: Vec::new(), folder };
        let files = ["key-file=key", "socket=auth", "pid-file=auth.pid", "seed-file=seed"]
            .map(|it| format!("--{}", it.replace('=', &format!("={}", cluster.root()))));
        cluster.launch("munged", &format!("--foreground --force {}", files.join(" ")));
        wait_until("munged listens", || cluster.folder.path("auth").exists());
        cluster.launch("slurmctld", "-D");
        cluster.launch("slurmd", "-D -N bench");
        wait_until("the node is idle", || {
            cluster.tool("sinfo", "--noheader --format %T").output().unwrap().stdout == b"idle\n"
        });
        cluster
    }

    /// Points a command, and what it starts, at this cluster and no other.
    pub fn attach<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.env("SLURM_CONF", self.folder.path("slurm.conf"))
    }

    /// Runs one of Slurm's commands, which must succeed.
    #[track_caller]
    pub fn run(&self, program: &str, arguments: &str) -> String {
        Outcome::of(&mut self.tool(program, arguments), 0).stdout
    }

    fn root(&self) -> String {
        self.folder.path("").display().to_string()
    }

    fn tool(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = self.folder.tool(program, arguments);
        self.attach(&mut command);
        command
    }

    fn launch(&mut self, daemon: &str, arguments: &str) {
        let mut command = self.tool(Path::new("/usr/sbin").join(daemon), arguments);
        self.daemons.push(self.folder.start(&mut command, &format!("{daemon}.log")));
    }
}

fn configuration(folder: &Sandbox) -> String {
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [controller, node] = listeners.map(|listener| listener.local_addr().unwrap().port());
    let user = Outcome::of(&mut folder.tool("id", "-un"), 0).stdout;
    let (user, root) = (user.trim(), folder.path(""));
    let root = root.display();
    format!(
        "ClusterName=tilewright
         SlurmUser={user}
         SlurmdUser={user}
         AuthInfo=socket={root}auth

         CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
         SlurmctldHost=localhost(127.0.0.1)
         SlurmctldPort={controller}
         SlurmdPort={node}

         StateSaveLocation={root}controller
         SlurmctldPidFile={root}controller.pid
         SlurmdSpoolDir={root}node
         SlurmdPidFile={root}node.pid

         ProctrackType=proctrack/linuxproc
         MpiDefault=none
         SchedulerParameters=batch_sched_delay=0,sched_interval=1
         SlurmdParameters=config_overrides
         NodeName=bench NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=1
         PartitionName=night Nodes=bench Default=YES
        "
    )
}
