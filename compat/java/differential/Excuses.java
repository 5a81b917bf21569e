import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.hadoop.fs.permission.AclEntry;
import org.apache.hadoop.hdfs.protocol.HdfsFileStatus;
import org.apache.hadoop.hdfs.protocol.LocatedBlock;
import org.apache.hadoop.hdfs.protocol.LocatedBlocks;
import org.apache.hadoop.hdfs.protocol.SnapshotDiffReport.DiffReportEntry;
import org.apache.hadoop.hdfs.protocol.SnapshotDiffReport.DiffType;
import org.apache.hadoop.ipc.RemoteException;

/** Every difference that the test allows. docs/compatibility.md lists them: keep the two in step. */
final class Excuses {
  private Excuses() {}

  /** Howdah has closed a file when truncate or recoverLease returns; Apache may do so later. */
  static boolean whenClosed(Side side, String path, boolean closed) throws IOException, InterruptedException {
    for (int polls = 0; !closed && polls < 1200; polls++) {
      Thread.sleep(50);
      closed = side.superuser().isFileClosed(path);
    }
    return closed;
  }

  /** While it truncates, Apache needs quota for a whole block. A truncate that it refuses for that is not sent to Howdah. */
  static Round.Call unlessApacheLacksRoom(Round round, Round.Call truncate) {
    List<RemoteException> refusal = new ArrayList<>();
    return side -> {
      if (!refusal.isEmpty()) {
        throw refusal.get(0);
      }
      try {
        return truncate.on(side);
      } catch (RemoteException e) {
        if (side == round.apache && e.getClassName().endsWith(".DSQuotaExceededException")) {
          refusal.add(e);
        }
        throw e;
      }
    };
  }

  /** Data that only a snapshot holds is outside quotas and summaries, so a round has either those or snapshots. */
  static boolean takesSnapshots(Round round) {
    return round.seed % 2 == 0 && !round.top.isEmpty();
  }

  /** Apache lets a rename replace another's file in a sticky folder. Such a rename is not sent. */
  static boolean replacesInStickyFolder(Tree tree, String user, String to) {
    HdfsFileStatus replaced = tree.entries.get(Tree.plain(to));
    HdfsFileStatus folder = tree.entries.get(Tree.parent(Tree.plain(to)));
    return replaced != null && folder != null && folder.getPermission().getStickyBit()
        && !user.equals(Side.SUPERUSER) && !user.equals(replaced.getOwner()) && !user.equals(folder.getOwner());
  }

  /** In a folder that is over its name quota, Apache's overwrite deletes the old file and then fails. So none is put over it. */
  static long leastNameQuota(Tree tree, String folder) {
    return tree.entries.keySet().stream().filter(path -> (path + "/").startsWith(Tree.plain(folder) + "/")).count();
  }

  /** Of some ACL entries that are given twice, Apache silently takes either; Howdah refuses them, as both do the rest. */
  static List<AclEntry> withoutRepeats(List<AclEntry> spec, Predicate<AclEntry> takenSilently) {
    Set<String> seen = new HashSet<>();
    spec.removeIf(e -> takenSilently.test(e) && !seen.add(Describe.fields(e.getScope(), e.getType(), e.getName())));
    return spec;
  }

  /** Apache checks a snapshot's name when it is made but not when it is renamed, after which no path leads to it. */
  static boolean unreachableSnapshotName(String name) {
    return name.matches("\\.\\.?|.*[:/].*");
  }

  /** In a list of snapshots Apache counts the children that the folder has now, and may leave out that it had an ACL. */
  static String snapshotListing(List<HdfsFileStatus> snapshots) {
    return Describe.statuses(snapshots).replaceAll(" children=\\d+ acl=\\w+", "");
  }

  /**
   * Apache's diff also calls modified what was changed and changed back, or changed only after both
   * snapshots. This takes out each such entry, having checked that Apache shows the same at both ends.
   */
  static List<DiffReportEntry> withoutUnmodified(Side apache, List<DiffReportEntry> entries, String earlier, String later) throws IOException {
    Tree before = new Tree(apache, earlier);
    Tree after = new Tree(apache, later);
    List<DiffReportEntry> kept = new ArrayList<>();
    for (DiffReportEntry entry : entries) {
      String path = Tree.plain(earlier + "/" + new String(entry.getSourcePath(), StandardCharsets.UTF_8));
      if (entry.getType() != DiffType.MODIFY || !before.inode(apache, path).equals(after.inode(apache, after.pathOf(before.entries.get(path).getFileId())))) {
        kept.add(entry);
      }
    }
    return kept;
  }

  /** In a snapshot, Apache gives the length that the last block has now, even if that is past the file's end. */
  static long lengthWithin(LocatedBlocks file, LocatedBlock block) {
    return file.isUnderConstruction() ? block.getBlockSize() : Math.min(block.getBlockSize(), file.getFileLength() - block.getStartOffset());
  }

  /** Asked whether a file in a snapshot is closed, Apache answers for the present file. */
  static boolean frozen(String path) {
    return path.contains("/.snapshot/");
  }

  /** Says whether two outcomes of a call may differ. */
  static boolean allow(Tree tree, String call, Round.Outcome apache, Round.Outcome howdah) {
    return refusal(call, apache, howdah) || entersSnapshots(tree, call, apache, howdah) || leaksIntoSnapshot(call, apache, howdah)
        || stickyBitStopsRead(call, apache) || skipsEntries(call, apache, howdah);
  }

  /** Apache applies the sticky bit, a rule about deleting, to a diff and to quota usage, which only read. */
  private static boolean stickyBitStopsRead(String call, Round.Outcome apache) {
    return call.matches("(?s)(snapshotDiff|quotaUsage) .*") && apache.message() != null && apache.message().contains("denied by sticky bit");
  }

  /** When the limit on locations ends a page, Apache's batched listing skips the rest of that folder. */
  private static boolean skipsEntries(String call, Round.Outcome apache, Round.Outcome howdah) {
    List<String> want = apache.text().lines().toList();
    return call.matches("(?s)batchedListing .* located=true") && howdah.text().lines().filter(want::contains).toList().equals(want);
  }

  /** In a snapshot Apache shows whether a folder is snapshottable now, the time of a child that was added later, and a later block of a file that was empty. */
  private static boolean leaksIntoSnapshot(String call, Round.Outcome apache, Round.Outcome howdah) {
    if (call.startsWith("checksumInSnapshot ") && apache.message() == null && howdah.text().contains("MD5-of-0MD5-of-0CRC32:")) {
      return true;
    }
    List<String> want = apache.text().replace("lastComplete=true [0+0] last=0+0", "lastComplete=false [] last=none")
        .replaceAll(" snapshottable=\\w+", "").lines().toList();
    List<String> got = howdah.text().replaceAll(" snapshottable=\\w+", "").lines().toList();
    return call.contains("/.snapshot/") && want.size() == got.size() && IntStream.range(0, got.size())
        .allMatch(i -> want.get(i).equals(got.get(i)) || want.get(i).equals(got.get(i).replaceFirst("(' folder .* mtime=)\\d+", "$1now")));
  }

  /**
   * To let a user through a folder to its snapshots, Howdah goes by the folder's present permissions.
   * Apache goes by those in a snapshot (the latest, if the path names none), so closing a folder leaves its snapshots open.
   */
  private static boolean entersSnapshots(Tree tree, String call, Round.Outcome apache, Round.Outcome howdah) {
    Predicate<Round.Outcome> stoppedAtFolder = outcome -> outcome.message() != null && tree.paths(HdfsFileStatus::isSnapshotEnabled).stream()
        .anyMatch(folder -> outcome.message().contains("access=EXECUTE, inode=\"" + folder + "\""));
    boolean namesNone = call.matches("(?s)listDotSnapshot .*|snapshotDiff .*''.*|.*/\\.snapshot(/?$|/? .*)");
    return (namesNone || call.contains("/.snapshot/") || call.startsWith("snapshotDiff "))
        && (stoppedAtFolder.test(howdah) || stoppedAtFolder.test(apache) && (namesNone || call.matches("(?s).*/\\.snapshot/[^/]+/?") || !howdah.succeeded()));
  }

  private static boolean refusal(String call, Round.Outcome apache, Round.Outcome howdah) {
    if (howdah.message() == null) {
      return false;
    }
    boolean denied = howdah.text().endsWith("AccessControlException");
    // Apache looks these paths up before it checks permissions, and so tells what is in a closed folder.
    boolean tellsWhatExists = denied && call.matches("(?s)(read|blockLocations|checksum|listSnapshots)(InSnapshot)? .*")
        && apache.text().matches("threw .*(FileNotFound|ParentNotDirectory)Exception") && howdah.message().matches(".*(access=EXECUTE|is not a directory).*");
    // Apache checks that the user may read a snapshot in a diff, but not the present tree.
    boolean diffsUnreadableTree = denied && call.matches("(?s)snapshotDiff .*''.*") && howdah.message().contains("access=READ,");
    boolean nullPointer = apache.text().equals("threw remote java.lang.NullPointerException");
    return tellsWhatExists || diffsUnreadableTree || nullPointer;
  }

  /** A create or mkdirs that Apache refuses may leave the parents that it made. Howdah's leaves nothing. */
  static final class Leftovers {
    /** Setting this time marks the place among the events. */
    private static final long MARK = Describe.SET_TIMES - 1;

    private final Round round;
    private final Queue<Integer> eventCounts = new ArrayDeque<>();

    Leftovers(Round round) {
      this.round = round;
    }

    void remove() {
      try {
        List<String> left = new ArrayList<>(new Tree(round.apache, round.top).paths(HdfsFileStatus::isDirectory));
        left.removeAll(round.tree.entries.keySet());
        // If Howdah has them too, the create succeeded and it was a write that was refused.
        if (left.isEmpty() || round.howdah.superuser().exists(left.get(0))) {
          return;
        }
        round.apache.superuser().delete(left.get(0), true);
        eventCounts.add(left.size() + 1);
        for (Side side : List.of(round.apache, round.howdah)) {
          side.superuser().setTimes(Tree.spell(Tree.parent(left.get(0))), MARK, -1);
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    /** Returns Apache's events without those of making and removing leftovers. */
    List<String> without(List<String> events) {
      List<String> kept = new ArrayList<>();
      for (String event : events) {
        if (event.contains(" TIMES " + MARK + " ")) {
          kept.subList(kept.size() - eventCounts.remove(), kept.size()).clear();
        }
        kept.add(event);
      }
      return kept;
    }
  }
}
