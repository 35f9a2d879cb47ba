//! The memory that this process's control groups leave it, in version 1 or 2 of their interface.
//!
//! The limit of every ancestor binds too: Slurm sets one on the job and puts a task three levels
//! below it. The page cache counts as free, since the kernel evicts it before it kills.

use std::{
    fs,
    path::{Component, Path, PathBuf},
};

use procfs::{FromBufRead, ProcessCGroup, ProcessCGroups, process::MountInfo};

/// The counters of `memory.stat` that cannot be evicted, each summed over a group's descendants.
const HELD_IN_V1: [&str; 2] = ["total_rss", "total_shmem"];
const HELD_IN_V2: [&str; 2] = ["anon", "shmem"];

/// The least that any limit leaves; `None` if none is in sight. `root` holds `proc` and `sys`.
pub fn free_bytes(root: &Path) -> Option<u64> {
    let groups = ProcessCGroups::from_buf_read(read(root, "proc/self/cgroup")?.as_bytes()).ok()?;
    let mounts = read(root, "proc/self/mountinfo")?;
    let mounts = mounts.lines().filter(|line| line.contains(" - cgroup"));
    let mounts = mounts.filter_map(|line| MountInfo::from_line(line).ok());
    let free_in = |mount: MountInfo| {
        let group = groups.0.iter().find(|group| limits_memory(group, &mount))?;
        let free = if group.hierarchy == 0 { free_in_v2 } else { free_in_v1 };
        lineage(root, group, &mount)?.iter().filter_map(|folder| free(folder)).min()
    };
    mounts.filter_map(free_in).min()
}

/// Version 2 has one hierarchy, with the number 0. Version 1 has one for each controller.
fn limits_memory(group: &ProcessCGroup, mount: &MountInfo) -> bool {
    if mount.fs_type == "cgroup2" {
        return group.hierarchy == 0;
    }
    mount.super_options.contains_key("memory") && group.controllers.iter().any(|it| it == "memory")
}

/// The folders of the group and of its ancestors. A container's mount shows only a subtree.
fn lineage(root: &Path, group: &ProcessCGroup, mount: &MountInfo) -> Option<Vec<PathBuf>> {
    let top = root.join(mount.mount_point.strip_prefix("/").ok()?);
    // The table of mounts escapes backslashes, which systemd's names are full of.
    let subtree = mount.root.replace("\\040", " ").replace("\\134", "\\");
    let below = Path::new(&group.pathname).strip_prefix(subtree).ok()?;
    let is_inside = below.components().all(|part| part != Component::ParentDir);
    is_inside.then(|| below.ancestors().map(|ancestor| top.join(ancestor)).collect())
}

/// The hierarchical limit includes those of ancestors that are out of sight.
fn free_in_v1(folder: &Path) -> Option<u64> {
    let stat = read(folder, "memory.stat")?;
    let limit = counter(&stat, "hierarchical_memory_limit")
        .or_else(|| number(folder, "memory.limit_in_bytes"))?;
    Some(remainder(limit, &stat, HELD_IN_V1))
}

/// Above `memory.high` a group is throttled, which ruins its times.
fn free_in_v2(folder: &Path) -> Option<u64> {
    let limits = ["memory.max", "memory.high"].into_iter().filter_map(|file| number(folder, file));
    Some(remainder(limits.min()?, &read(folder, "memory.stat").unwrap_or_default(), HELD_IN_V2))
}

fn remainder(limit: u64, stat: &str, held: [&str; 2]) -> u64 {
    held.iter().filter_map(|name| counter(stat, name)).fold(limit, u64::saturating_sub)
}

fn counter(stat: &str, name: &str) -> Option<u64> {
    stat.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
}

/// `None` also for `max`, which means no limit.
fn number(folder: &Path, file: &str) -> Option<u64> {
    read(folder, file)?.trim().parse().ok()
}

fn read(folder: &Path, file: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(folder.join(file)).ok()?).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const V2: &str = "35 24 0:30 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw,nsdelegate\n";

    /// `files` lie below `/sys/fs/cgroup`.
    fn free(groups: &str, mounts: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        write("proc/self/cgroup", groups);
        write("proc/self/mountinfo", &format!("24 1 8:1 / / rw - ext4 /dev/sda1 rw\n{mounts}"));
        files.iter().for_each(|(path, text)| write(&format!("sys/fs/cgroup/{path}"), text));
        free_bytes(root.path())
    }

    #[test]
    fn in_version_2_the_tightest_ancestor_counts() {
        let files = [
            ("slurm/memory.max", "9000\n"),
            ("slurm/job/memory.max", "4000\n"),
            ("slurm/job/memory.stat", "anon_thp 7\nanon 1000\nfile 2500\nshmem 500\n"),
            ("slurm/job/step/memory.max", "max\n"),
            ("slurm/other/memory.max", "max\n"),
            ("slurm/other/memory.high", "10\n"),
        ];
        assert_eq!(free("0::/slurm/job/step/task\n", V2, &files), Some(2500));
        assert_eq!(free("0::/slurm/other\n", V2, &files), Some(10));
        assert_eq!(free("0::/\n", V2, &files), None);
    }

    #[test]
    fn in_version_1_the_memory_hierarchy_counts_with_what_siblings_hold() {
        let mounts = "37 36 0:33 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n\
                      40 36 0:36 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n\
                      46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n";
        let files = [
            ("memory/memory.stat", "hierarchical_memory_limit 9223372036854771712\n"),
            ("memory/job/memory.stat", "rss 0\nhierarchical_memory_limit 4000\ntotal_rss 3000\n"),
            ("memory/job/step/memory.stat", "hierarchical_memory_limit 4000\ntotal_rss 100\n"),
        ];
        assert_eq!(free("5:cpu:/\n4:memory:/job/step\n0::/\n", mounts, &files), Some(1000));
    }

    #[test]
    fn a_container_sees_its_own_group_at_the_mount_point() {
        let files = [("memory.max", "4000\n"), ("inner/memory.max", "3000\n")];
        let subtree = V2.replace(" / ", r" /pod\134x2d1 ");
        assert_eq!(free("0::/\n", V2, &files), Some(4000));
        assert_eq!(free("0::/pod\\x2d1/inner\n", &subtree, &files), Some(3000));
        assert_eq!(free("0::/../elsewhere\n", V2, &files), None);
        assert_eq!(free("nonsense", V2, &files), None);
    }
}
