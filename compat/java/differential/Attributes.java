import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.fs.XAttrSetFlag;
import org.apache.hadoop.fs.permission.AclEntry;
import org.apache.hadoop.fs.permission.AclEntryType;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.protocol.HdfsConstants;
import org.apache.hadoop.hdfs.protocol.HdfsFileStatus;

/** The operations on owners, modes, times, replication, quotas, ACLs and extended attributes. */
final class Attributes {
  private static final List<String> GROUPS = List.of("staff", "ops", "guests", "supergroup");
  private static final List<String> ACL_SUBJECTS = List.of("user:alice", "user:bob", "user:carol", "group:staff", "group:ops", "group:guests",
      "user:", "group:", "mask:", "other:");
  private static final List<String> XATTR_NAMES = List.of("user.a", "user.a", "user.a", "user.a", "user.b", "user.é =", "USER.B", "trusted.t",
      "raw.r", "system.s", "security.s");

  private final Operations operations;
  private final Choices choose;
  /** Where an attribute was last set, since few paths have any. */
  private String lastWithXAttr = "/none";

  Attributes(Operations operations) {
    this.operations = operations;
    choose = operations.choose;
  }

  void offer() {
    operations.offer(8, this::setPermission);
    operations.offer(6, this::setOwner);
    operations.offer(10, this::setTimes);
    operations.offer(3, this::setReplication);
    operations.offer(6, this::modifyAcl);
    operations.offer(3, this::setAcl);
    operations.offer(4, this::removeAclEntries);
    operations.offer(3, this::removeAcl);
    operations.offer(4, () -> operations.ask("getAcl", withAcl(), (client, path) -> client.getAclStatus(path)));
    operations.offer(6, this::setXAttr);
    operations.offer(3, this::removeXAttr);
    operations.offer(3, this::getXAttrs);
    operations.offer(2, () -> operations.ask("listXAttrs", withXAttr(), (client, path) -> client.listXAttrs(path).stream().sorted().toList()));
    if (!Excuses.takesSnapshots(operations.round)) {
      operations.offer(6, this::setQuota);
      operations.offer(8, () -> operations.ask("summary", choose.existing(), (client, path) -> Describe.summary(client.getNamenode().getContentSummary(path))));
      operations.offer(5, () -> operations.ask("quotaUsage", choose.existing(), (client, path) -> Describe.usage(client.getNamenode().getQuotaUsage(path))));
    }
  }

  private void change(String kind, String path, Object arguments, Operations.Change change) throws IOException {
    operations.change(kind, choose.userFor(path), path + " " + arguments, change);
  }

  private void setPermission() throws IOException {
    String path = choose.existing();
    FsPermission mode = choose.mode();
    change(mode.getStickyBit() ? "setStickyBit" : "setPermission", path, mode, client -> client.setPermission(path, mode));
  }

  private void setOwner() throws IOException {
    String path = choose.existing();
    String owner = choose.percent(60) ? choose.oneOf(Side.USERS) : null;
    String group = owner == null || choose.percent(50) ? choose.oneOf(GROUPS) : null;
    change("setOwner", path, owner + ":" + group, client -> client.setOwner(path, owner, group));
  }

  private void setTimes() throws IOException {
    String path = choose.existing();
    long mtime = choose.percent(85) ? choose.below(Describe.SET_TIMES - 1) : -1;
    long atime = choose.percent(50) ? choose.below(Describe.SET_TIMES) : -1;
    change("setTimes", path, mtime + " " + atime, client -> client.setTimes(path, mtime, atime));
  }

  private void setReplication() throws IOException {
    String path = choose.file();
    String user = choose.userFor(path);
    short replication = choose.oneOf(List.of(1, 1, 2, 2, 3, 3, 5, 0, 513)).shortValue();
    operations.alter("setReplication", Describe.fields(user, path, replication), side -> side.as(user).setReplication(path, replication));
  }

  private void setQuota() throws IOException {
    String path = choose.folder();
    long names = choose.percent(50) ? Excuses.leastNameQuota(operations.round.tree, path) + choose.below(6) : unset();
    long space = choose.percent(40) ? choose.below(40_000) : unset();
    operations.change("setQuota", choose.mostlySuperuser(), Describe.fields(path, names, space), client -> client.getNamenode().setQuota(path, names, space, null));
  }

  private long unset() {
    return choose.percent(3) ? -2 : choose.percent(70) ? HdfsConstants.QUOTA_RESET : HdfsConstants.QUOTA_DONT_SET;
  }

  private String withAcl() {
    return choose.percent(70) ? choose.mostly(choose.having(HdfsFileStatus::hasAcl)) : choose.existing();
  }

  private List<AclEntry> entries(String scope, Stream<String> subjects, boolean permissions) {
    List<FsAction> actions = new ArrayList<>(List.of(FsAction.values()));
    actions.addAll(List.of(FsAction.ALL, FsAction.ALL, FsAction.ALL, FsAction.READ_EXECUTE));
    return subjects.map(subject -> AclEntry.parseAclEntry(scope + subject + (permissions ? ":" + choose.oneOf(actions).SYMBOL : ""), permissions)).toList();
  }

  private List<AclEntry> someEntries(boolean permissions) {
    List<AclEntry> spec = new ArrayList<>();
    for (int left = choose.percent(3) ? 0 : 1 + choose.below(3); left > 0; left--) {
      spec.addAll(entries(choose.percent(30) ? "default:" : "", Stream.of(choose.oneOf(ACL_SUBJECTS)), permissions));
    }
    return spec;
  }

  private void modifyAcl() throws IOException {
    String path = choose.existing();
    List<AclEntry> spec = Excuses.withoutRepeats(someEntries(true), entry -> true);
    change("modifyAcl", path, spec, client -> client.modifyAclEntries(path, spec));
  }

  private void setAcl() throws IOException {
    String path = choose.existing();
    List<AclEntry> spec = Excuses.withoutRepeats(someEntries(true), entry -> entry.getType() == AclEntryType.MASK);
    if (choose.percent(70)) {
      spec.addAll(entries("", Stream.of("user:", "group:", "other:"), true));
    }
    change("setAcl", path, spec, client -> client.setAcl(path, spec));
  }

  private void removeAclEntries() throws IOException {
    String path = withAcl();
    List<AclEntry> spec = someEntries(false);
    change("removeAclEntries", path, spec, client -> client.removeAclEntries(path, spec));
  }

  private void removeAcl() throws IOException {
    String path = withAcl();
    if (choose.percent(50)) {
      change("removeAcl", path, "", client -> client.removeAcl(path));
    } else {
      change("removeDefaultAcl", path, "", client -> client.removeDefaultAcl(path));
    }
  }

  private String withXAttr() {
    return choose.percent(60) && operations.round.tree.entries.containsKey(lastWithXAttr) ? choose.mostly(lastWithXAttr) : choose.existing();
  }

  private void setXAttr() throws IOException {
    String path = withXAttr();
    String name = choose.oneOf(XATTR_NAMES);
    byte[] value = choose.percent(15) ? null : choose.bytes(choose.oneOf(List.of(0, 1, 1, 8, 8, 8, 16_383, 16_384)));
    EnumSet<XAttrSetFlag> flags = choose.percent(70) ? EnumSet.allOf(XAttrSetFlag.class) : EnumSet.of(choose.oneOf(Arrays.asList(XAttrSetFlag.values())));
    change("setXAttr", path, Describe.fields(name, Describe.bytes(value), flags), client -> client.setXAttr(path, name, value, flags));
    lastWithXAttr = path;
  }

  private void removeXAttr() throws IOException {
    String path = withXAttr();
    String name = choose.oneOf(XATTR_NAMES);
    change("removeXAttr", path, name, client -> client.removeXAttr(path, name));
  }

  private void getXAttrs() {
    List<String> names = Stream.generate(() -> choose.oneOf(XATTR_NAMES)).limit(choose.below(3)).toList();
    operations.ask("getXAttrs", withXAttr(), (client, path) -> names + Describe.xattrs(names.isEmpty() ? client.getXAttrs(path) : client.getXAttrs(path, names)));
  }
}
