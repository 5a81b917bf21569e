import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.ContentSummary;
import org.apache.hadoop.fs.QuotaUsage;
import org.apache.hadoop.hdfs.DFSClient;
import org.apache.hadoop.hdfs.inotify.Event;
import org.apache.hadoop.hdfs.protocol.DirectoryListing;
import org.apache.hadoop.hdfs.protocol.HdfsFileStatus;
import org.apache.hadoop.hdfs.protocol.HdfsLocatedFileStatus;
import org.apache.hadoop.hdfs.protocol.LocatedBlock;
import org.apache.hadoop.hdfs.protocol.LocatedBlocks;
import org.apache.hadoop.io.MD5Hash;
import org.apache.hadoop.ipc.RemoteException;

/** Spells answers without what is a cluster's own: its ids, addresses and clock readings. */
final class Describe {
  /** The times that operations set are below this; those above come from a clock. */
  static final int SET_TIMES = 1_000_000;

  private Describe() {}

  static String fields(Object... fields) {
    return Arrays.stream(fields).map(String::valueOf).collect(Collectors.joining(" "));
  }

  static String time(long ms) {
    return ms < SET_TIMES ? Long.toString(ms) : "now";
  }

  static String exception(Exception e) {
    return e instanceof RemoteException remote ? "remote " + remote.getClassName() : e.getClass().getName();
  }

  static String status(HdfsFileStatus s) {
    if (s == null) {
      return "nothing";
    }
    return fields("'" + s.getLocalName() + "'", s.isDirectory() ? "folder" : "file", s.getPermission(), s.getOwner(), s.getGroup(),
        "length=" + s.getLen(), "replication=" + s.getReplication(), "blockSize=" + s.getBlockSize(),
        "mtime=" + time(s.getModificationTime()), "atime=" + time(s.getAccessTime()), "children=" + s.getChildrenNum(),
        "acl=" + s.hasAcl(), "snapshottable=" + s.isSnapshotEnabled(), "policy=" + s.getStoragePolicy(),
        s instanceof HdfsLocatedFileStatus located ? blocks(located.getLocatedBlocks()) : "");
  }

  static String blocks(LocatedBlocks b) {
    if (b == null) {
      return "";
    }
    return fields("located=" + b.getFileLength(), "open=" + b.isUnderConstruction(), "lastComplete=" + b.isLastBlockComplete(),
        b.getLocatedBlocks().stream().map(block -> block(block, b)).toList(), "last=" + block(b.getLastLocatedBlock(), b));
  }

  private static String block(LocatedBlock b, LocatedBlocks file) {
    return b == null ? "none" : b.getStartOffset() + "+" + Excuses.lengthWithin(file, b)
        + (b.getLocations().length == 0 || b.isCorrupt() ? " lost" : "");
  }

  /** Follows the pages of a listing, and returns null if there is nothing at the path. */
  static List<HdfsFileStatus> list(DFSClient client, String path, boolean located) throws IOException {
    DirectoryListing page = client.listPaths(path, HdfsFileStatus.EMPTY_NAME, located);
    if (page == null) {
      return null;
    }
    List<HdfsFileStatus> entries = new ArrayList<>(List.of(page.getPartialListing()));
    while (page.hasMore()) {
      page = client.listPaths(path, page.getLastName(), located);
      entries.addAll(List.of(page.getPartialListing()));
    }
    return entries;
  }

  static String statuses(List<HdfsFileStatus> entries) {
    return entries == null ? "nothing" : entries.stream().map(Describe::status).collect(Collectors.joining("\n"));
  }

  static String bytes(byte[] bytes) {
    return bytes == null ? "null" : bytes.length + " bytes " + MD5Hash.digest(bytes);
  }

  static String contents(DFSClient client, String path) throws IOException {
    try (InputStream in = client.open(path)) {
      return bytes(in.readAllBytes());
    }
  }

  static String xattrs(Map<String, byte[]> xattrs) {
    Map<String, String> sorted = new TreeMap<>();
    xattrs.forEach((name, value) -> sorted.put(name, bytes(value)));
    return sorted.toString();
  }

  static String usage(QuotaUsage u) {
    return fields("names=" + u.getFileAndDirectoryCount(), "of", u.getQuota(), "space=" + u.getSpaceConsumed(), "of", u.getSpaceQuota());
  }

  static String summary(ContentSummary s) {
    return fields("length=" + s.getLength(), "files=" + s.getFileCount(), "folders=" + s.getDirectoryCount(), usage(s), s.getErasureCodingPolicy());
  }

  /** An event's text starts with its path. */
  static String event(Event event) {
    if (event instanceof Event.CreateEvent e) {
      return fields(e.getPath(), "created", e.getiNodeType(), time(e.getCtime()), e.getOwnerName(), e.getGroupName(), e.getPerms(),
          e.getReplication(), e.getOverwrite(), e.getDefaultBlockSize(), e.isErasureCoded());
    } else if (event instanceof Event.CloseEvent e) {
      return fields(e.getPath(), "closed", e.getFileSize(), time(e.getTimestamp()));
    } else if (event instanceof Event.AppendEvent e) {
      return fields(e.getPath(), "appended", e.toNewBlock());
    } else if (event instanceof Event.RenameEvent e) {
      return fields(e.getSrcPath(), "renamed", e.getDstPath(), time(e.getTimestamp()));
    } else if (event instanceof Event.UnlinkEvent e) {
      return fields(e.getPath(), "unlinked", time(e.getTimestamp()));
    } else if (event instanceof Event.TruncateEvent e) {
      return fields(e.getPath(), "truncated", e.getFileSize(), time(e.getTimestamp()));
    }
    Event.MetadataUpdateEvent e = (Event.MetadataUpdateEvent) event;
    return fields(e.getPath(), e.getMetadataType(), time(e.getMtime()), time(e.getAtime()), e.getReplication(), e.getPerms(),
        e.getOwnerName(), e.getGroupName(), e.getAcls(), e.getxAttrs(), e.isxAttrsRemoved());
  }
}
