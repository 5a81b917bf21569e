import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.hadoop.hdfs.DFSClient;
import org.apache.hadoop.hdfs.protocol.HdfsFileStatus;

/** What a superuser finds at and below a folder. The root's path is "" here, so that names can be added to it. */
final class Tree {
  final Map<String, HdfsFileStatus> entries = new TreeMap<>();

  Tree(Side side, String top) throws IOException {
    add(side.superuser(), top, side.superuser().getFileInfo(spell(top)));
  }

  private void add(DFSClient client, String path, HdfsFileStatus status) throws IOException {
    entries.put(path, status);
    if (status.isDirectory() && status.getChildrenNum() > 0) {
      for (HdfsFileStatus child : Describe.list(client, spell(path), false)) {
        add(client, path + "/" + child.getLocalName(), child);
      }
    }
  }

  static String spell(String path) {
    return path.isEmpty() ? "/" : path;
  }

  /** Returns the path that a spelling means. */
  static String plain(String spelling) {
    return spelling.replaceFirst("^/.reserved/raw", "").replaceAll("/+", "/").replaceFirst("/$", "");
  }

  static String parent(String path) {
    return path.substring(0, Math.max(path.lastIndexOf('/'), 0));
  }

  List<String> paths(Predicate<HdfsFileStatus> wanted) {
    return entries.keySet().stream().filter(path -> wanted.test(entries.get(path))).toList();
  }

  /** Returns the path of an inode, or null. */
  String pathOf(long id) {
    return paths(status -> status.getFileId() == id).stream().findAny().orElse(null);
  }

  /** Returns what a snapshot diff compares of one inode: all but its name and times. */
  String inode(Side side, String path) throws IOException {
    HdfsFileStatus s = entries.get(path);
    List<String> children = entries.keySet().stream().filter(child -> !child.equals(path) && parent(child).equals(path))
        .map(child -> entries.get(child).getLocalName() + " " + entries.get(child).getFileId()).toList();
    return Describe.fields(s.getPermission(), s.getReplication(), s.getLen(), children, side.superuser().getAclStatus(path),
        Describe.xattrs(side.superuser().getXAttrs("/.reserved/raw" + path)));
  }

  String statuses() {
    List<String> lines = new ArrayList<>();
    entries.forEach((path, status) -> lines.add(path + " " + Describe.status(status)));
    return String.join("\n", lines);
  }

  /** Returns the statuses, ACLs, attributes, bytes and both checksums of all that is here. */
  String everything(Side side) throws IOException {
    DFSClient client = side.superuser();
    List<String> lines = new ArrayList<>(List.of(statuses()));
    for (String path : entries.keySet()) {
      lines.add(Describe.fields(path, client.getAclStatus(spell(path)), Describe.xattrs(client.getXAttrs(spell(path)))));
      if (entries.get(path).isFile()) {
        long length = entries.get(path).getLen();
        lines.add(Describe.fields(path, Describe.contents(client, path), client.getFileChecksumWithCombineMode(path, length),
            side.composite.getFileChecksumWithCombineMode(path, length)));
      }
    }
    return String.join("\n", lines);
  }
}
