import java.util.List;
import java.util.Random;
import java.util.function.Predicate;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.protocol.HdfsFileStatus;

/** Chooses users, paths and modes: mostly such as can work, and now and then such as cannot. */
final class Choices {
  private static final List<String> PLAIN_NAMES = List.of("a", "b", "c", "d", "e", "f", "g");
  private static final List<String> ODD_NAMES = List.of("a b", " ", "c++", "100%", "%2F", "#", "?", "k=é", "象", "🐘", "\uFFFD", "*", "[a]",
      "{a,b}", "back\\slash", "tab\t", "\u0001", "...", ".hidden", "-", "A", ".Snapshot", "n".repeat(255), "é".repeat(127));
  private static final List<String> ILLEGAL_NAMES = List.of("a:b", ".", "..", ".snapshot", ".reserved", "/a", "n".repeat(256), "é".repeat(128));

  private final Round round;
  private final Random random;

  Choices(Round round) {
    this.round = round;
    random = round.random;
  }

  boolean percent(int chance) {
    return random.nextInt(100) < chance;
  }

  int below(long limit) {
    return random.nextInt((int) limit);
  }

  <T> T oneOf(List<T> choices) {
    return choices.get(below(choices.size()));
  }

  String name() {
    return oneOf(percent(80) ? PLAIN_NAMES : percent(70) ? ODD_NAMES : ILLEGAL_NAMES);
  }

  /** Returns a path that has such a status, or else the round's folder. */
  String having(Predicate<HdfsFileStatus> wanted) {
    List<String> paths = round.tree.paths(wanted);
    return paths.isEmpty() ? round.top : oneOf(paths);
  }

  String existing() {
    return mostly(having(status -> true));
  }

  String file() {
    return mostly(having(HdfsFileStatus::isFile));
  }

  String folder() {
    return mostly(having(HdfsFileStatus::isDirectory));
  }

  /** Returns a path for something new, which may be taken or lack its parents. */
  String fresh() {
    String path = having(HdfsFileStatus::isDirectory) + "/" + name();
    return mostly(percent(15) ? path + "/" + name() : path);
  }

  /** Returns a path that may be moved or deleted: any but the round's folder, unless that is the root. */
  String movable() {
    String path = percent(60) ? file() : existing();
    return round.top.isEmpty() || !path.matches(".*" + round.top + "/*") ? path : round.top + "/" + name();
  }

  /** Returns a path, or sometimes another spelling of it or another path. */
  String mostly(String path) {
    return Tree.spell(switch (below(60)) {
      case 0, 1 -> having(status -> true);
      case 2, 3 -> having(status -> true) + "/" + name();
      case 4 -> path + "/" + name() + "/" + name();
      case 5 -> path + "/";
      case 6 -> "/.reserved/raw" + path;
      case 7 -> having(HdfsFileStatus::isSnapshotEnabled) + "/.snapshot/s1/" + name();
      default -> path;
    });
  }

  /** Returns, more often than not, a user who owns the path or its nearest ancestor, or the superuser. */
  String userFor(String path) {
    if (percent(35)) {
      return oneOf(Side.USERS);
    }
    while (!path.isEmpty() && !round.tree.entries.containsKey(path)) {
      path = path.substring(0, path.lastIndexOf('/'));
    }
    HdfsFileStatus nearest = round.tree.entries.get(path);
    return nearest != null && Side.USERS.contains(nearest.getOwner()) && percent(75) ? nearest.getOwner() : Side.SUPERUSER;
  }

  String mostlySuperuser() {
    return percent(85) ? Side.SUPERUSER : oneOf(Side.USERS);
  }

  FsPermission mode() {
    return new FsPermission((short) (percent(25) ? below(02000) : oneOf(List.of(0777, 0777, 01777, 0775, 0770, 0755))));
  }

  byte[] bytes(int length) {
    byte[] bytes = new byte[length];
    random.nextBytes(bytes);
    return bytes;
  }
}
