import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.hadoop.fs.CreateFlag;
import org.apache.hadoop.fs.Options.ChecksumOpt;
import org.apache.hadoop.fs.RemoteIterator;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DFSClient;
import org.apache.hadoop.hdfs.DFSOutputStream;
import org.apache.hadoop.hdfs.client.HdfsDataOutputStream.SyncFlag;
import org.apache.hadoop.hdfs.protocol.HdfsFileStatus;
import org.apache.hadoop.hdfs.protocol.OpenFileEntry;
import org.apache.hadoop.util.DataChecksum;

/** The operations on files' bytes and leases. */
final class Writes {
  private static final int BUFFER_BYTES = 4096;
  /** Small blocks give small files several. */
  private static final int BLOCK_BYTES = 2048;

  private interface Opener {
    DFSOutputStream open(DFSClient client) throws IOException;
  }

  /** A file that is open on both sides. */
  private record Writer(String openedAs, Map<Side, DFSOutputStream> streams) {}

  private final Operations operations;
  private final Round round;
  private final Choices choose;
  private final List<Writer> writers = new ArrayList<>();

  Writes(Operations operations) {
    this.operations = operations;
    round = operations.round;
    choose = operations.choose;
  }

  void offer() {
    operations.offer(14, this::create);
    operations.offer(4, this::append);
    operations.offer(4, this::flush);
    operations.offer(2, this::close);
    operations.offer(2, this::truncate);
    operations.offer(3, this::concat);
    operations.offer(1, this::recoverLease);
    operations.offer(1, this::listOpenFiles);
    operations.offer(3, this::locate);
    operations.offer(2, this::checksum);
    operations.offer(4, () -> operations.ask("read", file(), Describe::contents));
    operations.offer(2, () -> operations.ask("isFileClosed", file(), (client, path) -> "closed=" + (client.isFileClosed(path) | Excuses.frozen(path))));
  }

  /** Returns a file, and an open one more often than chance would. */
  private String file() {
    String open = writers.isEmpty() || choose.percent(80) ? null : pathOf(choose.oneOf(writers));
    return open == null ? choose.file() : open;
  }

  private String pathOf(Writer writer) {
    return round.tree.pathOf(writer.streams().get(round.apache).getFileId());
  }

  private long lengthOf(String path) {
    HdfsFileStatus status = round.tree.entries.get(path);
    return status == null ? 0 : status.getLen();
  }

  private byte[] data() {
    return choose.bytes(choose.percent(70) ? choose.below(1200) : choose.oneOf(List.of(512, BLOCK_BYTES, BLOCK_BYTES + 1, 2 * BLOCK_BYTES + 700)));
  }

  private void create() throws IOException {
    String path = choose.percent(85) ? choose.fresh() : file();
    FsPermission mode = choose.mode();
    EnumSet<CreateFlag> flags = choose.oneOf(List.of(EnumSet.of(CreateFlag.CREATE), EnumSet.of(CreateFlag.CREATE, CreateFlag.OVERWRITE)));
    if (choose.percent(4)) {
      flags.remove(CreateFlag.CREATE);
      flags.add(CreateFlag.OVERWRITE);
    }
    boolean parents = choose.percent(80);
    short replication = (short) (choose.percent(2) ? 0 : choose.oneOf(List.of(1, 1, 1, 2, 3)));
    int blockBytes = choose.percent(85) ? BLOCK_BYTES : choose.percent(85) ? 2 * BLOCK_BYTES : 512;
    ChecksumOpt checksum = new ChecksumOpt(DataChecksum.Type.CRC32C, 512);
    open("create", path, Describe.fields(mode, flags, "parents=" + parents, replication, blockBytes), choose.percent(55) ? data() : new byte[0],
        client -> client.create(path, mode, flags, parents, replication, blockBytes, null, BUFFER_BYTES, checksum));
  }

  private void append() throws IOException {
    String path = file();
    EnumSet<CreateFlag> flags = choose.percent(80) ? EnumSet.of(CreateFlag.APPEND) : EnumSet.of(CreateFlag.APPEND, CreateFlag.NEW_BLOCK);
    open("append", path, flags.toString(), choose.percent(85) ? data() : new byte[0],
        client -> (DFSOutputStream) client.append(path, BUFFER_BYTES, flags, null, null).getWrappedStream());
  }

  /** Opens a file and writes to it, and then closes it or keeps it for later. */
  private void open(String kind, String path, String arguments, byte[] data, Opener opener) throws IOException {
    String user = choose.userFor(path);
    boolean keep = choose.percent(20);
    Writer writer = new Writer(path, new HashMap<>());
    boolean succeeded = operations.alter(kind, Describe.fields(user, path, arguments, data.length + " bytes", keep ? "kept open" : "closed"), side -> {
      DFSOutputStream out = opener.open(side.as(user));
      writer.streams().put(side, out);
      out.write(data);
      if (keep) {
        out.hflush();
      } else {
        out.close();
      }
      return true;
    });
    if (succeeded && keep) {
      writers.add(writer);
    }
  }

  private void flush() throws IOException {
    if (writers.isEmpty()) {
      return;
    }
    Writer writer = writers.remove(choose.below(writers.size()));
    byte[] data = data();
    String kind = choose.oneOf(List.of("hflush", "hflush", "hsync", "hsyncLength"));
    boolean succeeded = operations.alter(kind, Describe.fields(writer.openedAs(), pathOf(writer), data.length + " bytes"), side -> {
      DFSOutputStream out = writer.streams().get(side);
      out.write(data);
      switch (kind) {
        case "hflush" -> out.hflush();
        case "hsync" -> out.hsync();
        default -> out.hsync(EnumSet.of(SyncFlag.UPDATE_LENGTH));
      }
      return true;
    });
    if (succeeded) {
      writers.add(writer);
    }
  }

  private void close() throws IOException {
    if (writers.isEmpty()) {
      return;
    }
    Writer writer = writers.remove(choose.below(writers.size()));
    operations.alter("close", writer.openedAs() + " " + pathOf(writer), side -> {
      writer.streams().get(side).close();
      return true;
    });
  }

  /** Also recovers the files of writers that failed. */
  void closeAll() throws IOException {
    while (!writers.isEmpty()) {
      close();
    }
    for (String path : round.tree.paths(HdfsFileStatus::isFile)) {
      round.prepare("recover " + path, side -> recover(side, Side.SUPERUSER, path));
    }
  }

  private void truncate() throws IOException {
    String path = file();
    String user = choose.userFor(path);
    long length = choose.percent(50) ? choose.below(lengthOf(path) + 2) : choose.below(lengthOf(path) / BLOCK_BYTES + 1) * BLOCK_BYTES;
    operations.alter("truncate", Describe.fields(user, path, length),
        Excuses.unlessApacheLacksRoom(round, side -> Excuses.whenClosed(side, path, side.as(user).truncate(path, length))));
  }

  private void concat() throws IOException {
    String target = choose.file();
    String folder = target.substring(0, target.lastIndexOf('/') + 1);
    List<String> siblings = round.tree.paths(status -> status.getLen() > 0).stream()
        .filter(path -> path.startsWith(folder) && path.indexOf('/', folder.length()) < 0 && !path.equals(target)).toList();
    if (siblings.isEmpty() && choose.percent(70)) {
      return;
    }
    String[] sources = Stream.generate(() -> siblings.isEmpty() || choose.percent(10) ? file() : choose.oneOf(siblings))
        .limit(choose.oneOf(List.of(0, 1, 1, 1, 1, 1, 1, 2, 2))).toArray(String[]::new);
    operations.change("concat", choose.userFor(target), target + " " + List.of(sources), client -> client.concat(target, sources));
  }

  private void recoverLease() throws IOException {
    String open = writers.isEmpty() ? null : pathOf(choose.oneOf(writers));
    String path = open == null ? choose.file() : open;
    String user = choose.userFor(path);
    if (operations.alter("recoverLease", user + " " + path, side -> recover(side, user, path))) {
      writers.removeIf(writer -> path.equals(pathOf(writer)));
    }
  }

  private static boolean recover(Side side, String user, String path) throws IOException, InterruptedException {
    DFSClient client = side.as(user);
    return Excuses.whenClosed(side, path, client.getNamenode().recoverLease(path, client.getClientName()));
  }

  private void listOpenFiles() {
    String user = choose.mostlySuperuser();
    round.send("listOpenFiles", user, side -> {
      List<String> paths = new ArrayList<>();
      for (RemoteIterator<OpenFileEntry> files = side.as(user).listOpenFiles(Tree.spell(round.top)); files.hasNext(); ) {
        paths.add(files.next().getFilePath());
      }
      return paths.stream().filter(round.tree.entries::containsKey).sorted().toList();
    });
  }

  private void locate() {
    String file = file();
    long offset = choose.percent(40) ? 0 : choose.below(lengthOf(file) + 10);
    long length = choose.percent(10) ? 0 : choose.below(3 * BLOCK_BYTES);
    operations.ask("blockLocations", file, (client, path) -> Describe.fields(offset, length, Describe.blocks(client.getLocatedBlocks(path, offset, length))));
  }

  private void checksum() {
    String file = choose.file();
    long length = choose.percent(50) ? Long.MAX_VALUE : choose.below(lengthOf(file) + 1);
    operations.ask("checksum", file, (client, path) -> length + " " + client.getFileChecksumWithCombineMode(path, length));
  }
}
