import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.hdfs.DFSClient;
import org.apache.hadoop.hdfs.DFSUtilClient;
import org.apache.hadoop.hdfs.protocol.HdfsFileStatus;
import org.apache.hadoop.hdfs.protocol.SnapshotDiffReport.DiffReportEntry;
import org.apache.hadoop.hdfs.protocol.SnapshotStatus;
import org.apache.hadoop.hdfs.protocol.SnapshottableDirectoryStatus;

/** The operations on snapshots. */
final class Snapshots {
  private record Snapshot(String root, String name) {
    String path() {
      return root + "/.snapshot/" + name;
    }
  }

  private final Operations operations;
  private final Round round;
  private final Choices choose;
  private final List<Snapshot> taken = new ArrayList<>();

  Snapshots(Operations operations) {
    this.operations = operations;
    round = operations.round;
    choose = operations.choose;
  }

  void offer() {
    operations.offer(4, this::allow);
    operations.offer(1, this::disallow);
    operations.offer(6, this::create);
    operations.offer(2, this::rename);
    operations.offer(2, this::delete);
    operations.offer(8, this::diff);
    operations.offer(2, this::list);
    operations.offer(1, this::listRoots);
  }

  /** Returns the snapshottable folders at or below top that the client's user may know of. */
  static List<String> roots(DFSClient client, String top) throws IOException {
    SnapshottableDirectoryStatus[] roots = client.getSnapshottableDirListing();
    return roots == null ? List.of() : Arrays.stream(roots).map(root -> root.getFullPath().toUri().getPath())
        .filter(path -> (path + "/").startsWith(top + "/")).sorted().toList();
  }

  /** Returns the same path in some snapshot, if one is of a folder above it. */
  String formerly(String path) {
    List<Snapshot> above = taken.stream().filter(s -> (path + "/").startsWith(s.root() + "/")).toList();
    if (above.isEmpty()) {
      return path;
    }
    Snapshot s = choose.oneOf(above);
    return s.path() + path.substring(s.root().length());
  }

  void compareAll() {
    for (Snapshot s : taken) {
      round.prepare("the final " + s.path(), side -> new Tree(side, s.path()).everything(side));
    }
  }

  private String root() {
    return choose.mostly(choose.having(HdfsFileStatus::isSnapshotEnabled));
  }

  private String name() {
    return choose.percent(85) ? "s" + choose.below(8) : choose.name();
  }

  private Snapshot snapshot() {
    return taken.isEmpty() || choose.percent(15) ? new Snapshot(root(), name()) : choose.oneOf(taken);
  }

  private void allow() throws IOException {
    String path = choose.folder();
    operations.change("allowSnapshot", choose.mostlySuperuser(), path, client -> client.allowSnapshot(path));
  }

  private void disallow() throws IOException {
    String path = root();
    operations.change("disallowSnapshot", choose.mostlySuperuser(), path, client -> client.disallowSnapshot(path));
  }

  private void create() throws IOException {
    String root = root();
    String name = name();
    String user = choose.userFor(root);
    if (operations.alter("createSnapshot", Describe.fields(user, root, name), side -> side.as(user).createSnapshot(root, name))) {
      taken.add(new Snapshot(Tree.plain(root), name));
    }
  }

  private void rename() throws IOException {
    Snapshot s = snapshot();
    String name = name();
    if (Excuses.unreachableSnapshotName(name)) {
      return;
    }
    if (operations.change("renameSnapshot", choose.userFor(s.root()), s.path() + " " + name, client -> client.renameSnapshot(s.root(), s.name(), name))) {
      String root = Tree.plain(s.root());
      taken.set(taken.indexOf(new Snapshot(root, s.name())), new Snapshot(root, name));
    }
  }

  private void delete() throws IOException {
    Snapshot s = snapshot();
    if (operations.change("deleteSnapshot", choose.userFor(s.root()), s.path(), client -> client.deleteSnapshot(s.root(), s.name()))) {
      taken.remove(new Snapshot(Tree.plain(s.root()), s.name()));
    }
  }

  /** With two names the client asks for a listing and makes the report itself; with one, the server does. */
  private void diff() {
    Snapshot s = snapshot();
    List<String> others = taken.stream().filter(other -> other.root().equals(s.root())).map(Snapshot::name).toList();
    String other = others.isEmpty() || choose.percent(40) ? "" : choose.oneOf(others);
    boolean swap = choose.percent(25);
    String from = swap ? other : s.name();
    String to = swap ? s.name() : other;
    String user = choose.userFor(s.root());
    List<String> states = Stream.of(from, to).map(name -> new Snapshot(Tree.plain(s.root()), name))
        .sorted(Comparator.comparing(state -> state.name().isEmpty() ? taken.size() : taken.indexOf(state)))
        .map(state -> state.name().isEmpty() ? state.root() : state.path()).toList();
    round.send("snapshotDiff", Describe.fields(user, s.root(), "'" + from + "'", "'" + to + "'"), side -> {
      DFSClient client = side.as(user);
      var report = DFSUtilClient.getSnapshotDiffReport(s.root(), from, to, client::getSnapshotDiffReport, client::getSnapshotDiffReportListing);
      List<DiffReportEntry> entries = report.getDiffList();
      if (side == round.apache && !entries.isEmpty()) {
        entries = Excuses.withoutUnmodified(side, entries, states.get(0), states.get(1));
      }
      return String.join("\n", entries.stream().map(String::valueOf).sorted().toList());
    });
  }

  private void list() {
    String root = root();
    String user = choose.userFor(root);
    if (choose.percent(50)) {
      round.send("listDotSnapshot", user + " " + root, side -> Excuses.snapshotListing(Describe.list(side.as(user), root + "/.snapshot", false)));
      return;
    }
    round.send("listSnapshots", user + " " + root, side -> {
      SnapshotStatus[] snapshots = side.as(user).getSnapshotListing(root);
      return snapshots == null ? "nothing" : Excuses.snapshotListing(Arrays.stream(snapshots).map(SnapshotStatus::getDirStatus).toList());
    });
  }

  private void listRoots() {
    String user = choose.oneOf(Side.USERS);
    round.send("listSnapshottable", user, side -> roots(side.as(user), round.top));
  }
}
