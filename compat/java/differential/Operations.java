import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Options.Rename;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DFSClient;
import org.apache.hadoop.hdfs.protocol.BatchedDirectoryListing;
import org.apache.hadoop.hdfs.protocol.HdfsFileStatus;
import org.apache.hadoop.hdfs.protocol.HdfsPartialListing;

/** The mix of operations, and those that shape and read the tree. */
final class Operations {
  interface Operation {
    void send() throws IOException;
  }

  interface Question {
    Object ask(DFSClient client, String path) throws Exception;
  }

  interface Change {
    void make(DFSClient client) throws Exception;
  }

  final Round round;
  final Choices choose;
  private final List<Operation> mix = new ArrayList<>();
  private final Writes writes;
  private final Snapshots snapshots;

  Operations(Round round) {
    this.round = round;
    choose = new Choices(round);
    writes = new Writes(this);
    snapshots = new Snapshots(this);
    new Attributes(this).offer();
    writes.offer();
    if (Excuses.takesSnapshots(round)) {
      snapshots.offer();
    }
    offer(14, this::mkdirs);
    offer(7, this::rename);
    offer(7, this::rename2);
    offer(5, this::delete);
    offer(4, this::batchedListing);
    offer(4, this::access);
    offer(2, this::statById);
    offer(6, () -> ask("stat", choose.existing(), (client, path) -> Describe.status(client.getFileInfo(path))));
    offer(3, () -> ask("locatedStat", choose.file(), (client, path) -> Describe.status(client.getLocatedFileInfo(path, false))));
    offer(5, () -> ask("listing", choose.existing(), (client, path) -> Describe.statuses(Describe.list(client, path, false))));
    offer(4, () -> ask("locatedListing", choose.existing(), (client, path) -> Describe.statuses(Describe.list(client, path, true))));
  }

  /** Adds an operation to the mix, in proportion to its weight. */
  void offer(int weight, Operation operation) {
    mix.addAll(Collections.nCopies(weight, operation));
  }

  void sendOne() throws IOException {
    choose.oneOf(mix).send();
  }

  void finish() throws IOException {
    writes.closeAll();
    snapshots.compareAll();
  }

  /** Asks about a path, or sometimes about the same in a snapshot. */
  void ask(String kind, String livePath, Question question) {
    String user = choose.userFor(livePath);
    String path = choose.percent(30) ? snapshots.formerly(livePath) : livePath;
    round.send(path.equals(livePath) ? kind : kind + "InSnapshot", user + " " + path, side -> question.ask(side.as(user), path));
  }

  /** Sends a change that answers nothing, and compares the trees if it succeeds. */
  boolean change(String kind, String user, String arguments, Change change) throws IOException {
    return alter(kind, user + " " + arguments, side -> {
      change.make(side.as(user));
      return true;
    });
  }

  boolean alter(String kind, String arguments, Round.Call call) throws IOException {
    boolean succeeded = round.send(kind, arguments, call);
    round.compareTrees();
    return succeeded;
  }

  private void mkdirs() throws IOException {
    String path = choose.fresh();
    FsPermission mode = choose.mode();
    boolean parents = choose.percent(80);
    boolean umask = choose.percent(50);
    change("mkdirs", choose.userFor(path), Describe.fields(path, mode, "parents=" + parents, "umask=" + umask), client -> {
      if (!(umask ? client.mkdirs(path, mode, parents) : client.primitiveMkdir(path, mode, parents))) {
        throw new IllegalStateException("mkdirs said false");
      }
    });
  }

  private void rename() throws IOException {
    String from = choose.movable();
    String to = choose.percent(65) ? choose.fresh() : choose.existing();
    String user = choose.userFor(from);
    alter("rename", Describe.fields(user, from, to), side -> side.as(user).getNamenode().rename(from, to));
  }

  private void rename2() throws IOException {
    String from = choose.movable();
    String to = choose.percent(65) ? choose.fresh() : choose.movable();
    Rename option = choose.oneOf(List.of(Rename.NONE, Rename.OVERWRITE, Rename.OVERWRITE, Rename.TO_TRASH));
    String user = choose.userFor(from);
    if (option != Rename.OVERWRITE || !Excuses.replacesInStickyFolder(round.tree, user, to)) {
      change("rename2", user, Describe.fields(from, to, option), client -> client.rename(from, to, option));
    }
  }

  private void delete() throws IOException {
    String path = choose.movable();
    String user = choose.userFor(path);
    boolean recursive = choose.percent(60);
    alter("delete", Describe.fields(user, path, "recursive=" + recursive), side -> side.as(user).delete(path, recursive));
  }

  private void access() {
    FsAction wanted = choose.oneOf(List.of(FsAction.values()));
    ask("access", choose.existing(), (client, path) -> {
      client.checkAccess(path, wanted);
      return wanted;
    });
  }

  private void statById() {
    String path = Tree.spell(choose.having(status -> true));
    String below = choose.oneOf(List.of("", "", "/a", "/b"));
    String user = choose.userFor(path);
    round.send("statById", Describe.fields(user, path, below), side -> {
      long id = side.superuser().getFileInfo(path).getFileId();
      return Describe.status(side.as(user).getFileInfo("/.reserved/.inodes/" + id + below));
    });
  }

  private void batchedListing() {
    String[] paths = Stream.generate(choose::existing).limit(1 + choose.below(4)).toArray(String[]::new);
    String user = choose.userFor(paths[0]);
    boolean located = choose.percent(30);
    round.send("batchedListing", Describe.fields(user, List.of(paths), "located=" + located), side -> {
      List<String> lines = new ArrayList<>();
      BatchedDirectoryListing page = null;
      do {
        page = side.as(user).batchedListPaths(paths, page == null ? HdfsFileStatus.EMPTY_NAME : page.getStartAfter(), located);
        for (HdfsPartialListing part : page.getListings()) {
          if (part.getException() != null) {
            lines.add(part.getParentIdx() + " " + Describe.exception(part.getException()));
          } else {
            part.getPartialListing().forEach(status -> lines.add(part.getParentIdx() + " " + Describe.status(status)));
          }
        }
      } while (page.hasMore());
      return String.join("\n", lines);
    });
  }
}
