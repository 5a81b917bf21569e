import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DFSClient;
import org.apache.hadoop.hdfs.protocol.HdfsConstants;
import org.apache.hadoop.hdfs.protocol.HdfsFileStatus;

/** One seed's operations, in a folder of their own. A round ends at its first difference. */
final class Round {
  interface Call {
    Object on(Side side) throws Exception;
  }

  record Count(int sent, int succeeded) {
    Count plus(Count other) {
      return new Count(sent + other.sent, succeeded + other.succeeded);
    }
  }

  /** An answer, or the class of an exception and its message, which is not compared. */
  record Outcome(String text, String message) {
    static Outcome of(Call call, Side side) {
      try {
        return new Outcome(String.valueOf(call.on(side)), null);
      } catch (Exception e) {
        return new Outcome("threw " + Describe.exception(e), String.valueOf(e.getMessage()).lines().limit(2).toList().toString());
      }
    }

    boolean succeeded() {
      return message == null && !text.equals("false") && !text.equals("nothing");
    }
  }

  private static final class Difference extends RuntimeException {
    private static final long serialVersionUID = 1;

    Difference(String text) {
      super(text);
    }
  }

  final Side apache;
  final Side howdah;
  final int seed;
  final String top;
  final Random random;
  final Map<String, Count> counts = new TreeMap<>();
  /** The tree as Apache has it, from which operations choose their paths. */
  Tree tree;

  final Excuses.Leftovers leftovers = new Excuses.Leftovers(this);

  private final List<String> history = new ArrayList<>();
  private String difference;

  Round(Side apache, Side howdah, int seed, String top) {
    this.apache = apache;
    this.howdah = howdah;
    this.seed = seed;
    this.top = top;
    random = new Random(seed * 0x9E3779B97F4A7C15L);
  }

  Void play(int length) throws IOException {
    Operations operations = new Operations(this);
    try {
      prepare("make the folder", side -> {
        side.superuser().mkdirs(Tree.spell(top), null, false);
        side.superuser().setPermission(Tree.spell(top), new FsPermission("777"));
        side.superuser().setOwner(Tree.spell(top), Side.SUPERUSER, "supergroup");
        side.superuser().setTimes(Tree.spell(top), 1, 1);
        return true;
      });
      compareTrees();
      while (counts.values().stream().mapToInt(Count::sent).sum() < length) {
        operations.sendOne();
      }
      operations.finish();
      prepare("the final tree", side -> new Tree(side, top).everything(side));
    } catch (Difference d) {
      difference = d.getMessage();
    }
    clear(apache.superuser());
    clear(howdah.superuser());
    return null;
  }

  /** Sends an operation that is counted, and says whether it succeeded. */
  boolean send(String kind, String arguments, Call call) {
    boolean succeeded = prepare(kind + " " + arguments, call);
    counts.merge(kind, new Count(1, succeeded ? 1 : 0), Count::plus);
    return succeeded;
  }

  /** Sends a call that is compared but not counted. */
  boolean prepare(String what, Call call) {
    Outcome want = Outcome.of(call, apache);
    Outcome got = Outcome.of(call, howdah);
    history.add(what + " -> " + want.text().lines().findFirst().orElse(""));
    if (!want.text().equals(got.text()) && !Excuses.allow(tree, what, want, got)) {
      throw differ(what, want.text() + "\n" + want.message(), got.text() + "\n" + got.message());
    }
    if (want.message() != null && what.matches("(?s)(mkdirs|create) .*")) {
      leftovers.remove();
    }
    return want.succeeded();
  }

  /** Compares every status, and brings {@link #tree} up to date. */
  void compareTrees() throws IOException {
    tree = new Tree(apache, top);
    String got = new Tree(howdah, top).statuses();
    if (!got.equals(tree.statuses())) {
      throw differ("the tree after " + history.get(history.size() - 1), tree.statuses(), got);
    }
  }

  void compareEvents(List<String> want, List<String> got) {
    want = leftovers.without(mine(want));
    got = mine(got);
    counts.put("inotify", new Count(1, want.isEmpty() ? 0 : 1));
    if (difference == null && !want.equals(got)) {
      difference = differ("inotify's events", String.join("\n", want), String.join("\n", got)).getMessage();
    }
  }

  private List<String> mine(List<String> events) {
    return events.stream().filter(e -> e.contains(top + "/") || e.contains(top + " ")).toList();
  }

  /** Shows two answers from the first line in which they differ. */
  private static Difference differ(String what, String want, String got) {
    List<String> wanted = want.lines().toList();
    List<String> gotten = got.lines().toList();
    int same = 0;
    while (same < Math.min(wanted.size(), gotten.size()) && wanted.get(same).equals(gotten.get(same))) {
      same++;
    }
    return new Difference(what + "\n  Apache: " + wanted.stream().skip(same).limit(2).toList() + "\n  Howdah: " + gotten.stream().skip(same).limit(2).toList());
  }

  String report() {
    return difference == null ? "" : "seed " + seed + " differs in " + difference + "\n    " + String.join("\n    ", history) + "\n";
  }

  /** Leaves the cluster as the round found it. */
  private void clear(DFSClient client) throws IOException {
    for (var root : Snapshots.roots(client, top)) {
      for (HdfsFileStatus snapshot : Describe.list(client, root + "/.snapshot", false)) {
        client.deleteSnapshot(root, snapshot.getLocalName());
      }
    }
    if (!top.isEmpty()) {
      client.delete(top, true);
      return;
    }
    for (HdfsFileStatus child : Describe.list(client, "/", false)) {
      client.delete("/" + child.getLocalName(), true);
    }
    for (String name : client.listXAttrs("/.reserved/raw").stream().sorted().toList()) {
      client.removeXAttr("/.reserved/raw", name);
    }
    client.removeAcl("/");
    client.setOwner("/", System.getProperty("user.name"), "supergroup");
    client.setPermission("/", new FsPermission("755"));
    client.getNamenode().setQuota("/", HdfsConstants.QUOTA_RESET, HdfsConstants.QUOTA_RESET, null);
  }
}
