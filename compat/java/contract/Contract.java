import java.io.IOException;
import java.net.URI;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.contract.AbstractFSContract;

/** Tells Apache's suites which file system to test, and that it promises what HDFS does. */
final class Contract extends AbstractFSContract {
  private static final List<String> HDFS_PROMISES = List.of("test.root-tests-enabled", "is-case-sensitive", "supports-append",
      "supports-atomic-directory-delete", "supports-atomic-rename", "supports-block-locality", "supports-concat", "supports-seek",
      "rejects-seek-past-eof", "supports-strict-exceptions", "supports-unix-permissions", "rename-returns-false-if-dest-exists",
      "rename-returns-false-if-source-missing", "supports-settimes", "supports-getfilestatus", "supports-file-reference",
      "supports-content-check", "supports-unbuffer", "supports-hflush", "supports-hsync");
  /** What Apache's WebHDFS client cannot do, whatever the server. */
  private static final List<String> NOT_OVER_WEBHDFS = List.of("supports-strict-exceptions", "supports-hflush", "supports-hsync");
  /** The seek suite needs blocks of this size to cross their ends. */
  private static final int BLOCK_BYTES = 1024;

  static URI uri;

  Contract(Configuration conf) {
    super(conf);
    HDFS_PROMISES.forEach(option -> conf.setBoolean(getConfKey(option), true));
    conf.setBoolean(getConfKey("metadata_updated_on_hsync"), false);
    conf.setInt("dfs.blocksize", BLOCK_BYTES);
    if (getScheme().equals("webhdfs")) {
      NOT_OVER_WEBHDFS.forEach(option -> conf.setBoolean(getConfKey(option), false));
      conf.setBoolean(getConfKey("create-visibility-delayed"), true);
    }
  }

  @Override
  public FileSystem getTestFileSystem() throws IOException {
    return FileSystem.get(uri, getConf());
  }

  @Override
  public String getScheme() {
    return uri.getScheme();
  }

  @Override
  public Path getTestPath() {
    return new Path("/test");
  }
}
