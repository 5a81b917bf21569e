import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterResponse;
import org.apache.hadoop.yarn.api.records.ApplicationAccessType;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ApplicationTimeoutType;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * A long-running framework in Flink's manner. Its first master starts a container on a labelled
 * worker and dies; the second takes that container over, and stops it once the cluster's keys have
 * been replaced twice. "client DIR" submits it and prints what they saw.
 */
public final class YarnRestart {
  static final Configuration conf = new YarnConfiguration();

  public static void main(String[] args) throws Exception {
    if (args[0].equals("master")) {
      master(Path.of(args[1], "started"));
      System.exit(0);
    }
    try (YarnClient yarn = YarnClient.createYarnClient()) {
      yarn.init(conf);
      yarn.start();
      System.out.println(yarn.getResourceTypeInfo().stream().map(type -> type.getName()).toList() + " "
          + yarn.getLabelsToNodes().keySet() + " " + yarn.getNodeToLabels().values() + " " + yarn.getQueueAclsInfo().size());

      String java = System.getProperty("java.home") + "/bin/java <ADD_OPENS> -Xmx200m -XX:TieredStopAtLevel=1";
      ApplicationSubmissionContext lasting = submission(yarn, java + " YarnRestart master " + args[1] + " 2><LOG_DIR>/stderr");
      lasting.setKeepContainersAcrossApplicationAttempts(true);
      lasting.setPriority(Priority.newInstance(99));
      ApplicationReport report = run(yarn, lasting);
      System.out.println(report.getFinalApplicationStatus() + " " + report.getDiagnostics());
      System.out.println(yarn.getApplicationAttempts(report.getApplicationId()).stream().map(a -> a.getYarnApplicationAttemptState()).toList());

      ApplicationSubmissionContext brief = submission(yarn, "sleep 600");
      brief.setApplicationTimeouts(Map.of(ApplicationTimeoutType.LIFETIME, 1L));
      System.out.println(run(yarn, brief).getYarnApplicationState());
    }
  }

  static ApplicationSubmissionContext submission(YarnClient yarn, String command) throws Exception {
    ApplicationSubmissionContext context = yarn.createApplication().getApplicationSubmissionContext();
    context.setQueue("prod");
    context.setResource(Resource.newInstance(768, 1));
    context.setAMContainerSpec(launch(command));
    return context;
  }

  static ContainerLaunchContext launch(String command) {
    return ContainerLaunchContext.newInstance(Map.of(), Map.of("CLASSPATH", System.getProperty("java.class.path")),
        List.of(command), null, null, Map.of(ApplicationAccessType.VIEW_APP, "ann"));
  }

  static ApplicationReport run(YarnClient yarn, ApplicationSubmissionContext context) throws Exception {
    ApplicationId id = yarn.submitApplication(context);
    while (yarn.getApplicationReport(id).getFinishTime() == 0) {
      Thread.sleep(50);
    }
    return yarn.getApplicationReport(id);
  }

  static void master(Path started) throws Exception {
    AMRMClient<AMRMClient.ContainerRequest> rm = AMRMClient.createAMRMClient();
    rm.init(conf);
    rm.start();
    NMClient nm = NMClient.createNMClient();
    nm.init(conf);
    nm.start();
    RegisterApplicationMasterResponse welcome = rm.registerApplicationMaster("localhost", -1, "");
    if (!Files.exists(started)) {
      rm.addContainerRequest(new AMRMClient.ContainerRequest(Resource.newInstance(64, 1), null, null, Priority.newInstance(7), true, "ssd"));
      while (!Files.exists(started)) {
        for (Container container : rm.allocate(0).getAllocatedContainers()) {
          nm.startContainer(container, launch("touch " + started + "; sleep 600"));
        }
      }
      Runtime.getRuntime().halt(1);
    }

    Container kept = welcome.getContainersFromPreviousAttempts().get(0);
    for (int tokens = 0; tokens < 2; ) {
      tokens += rm.allocate(0).getAMRMToken() == null ? 0 : 1;
    }
    String state = nm.getContainerStatus(kept.getId(), kept.getNodeId()).getState().toString();
    rm.releaseAssignedContainer(kept.getId());
    AllocateResponse news;
    do {
      news = rm.allocate(0);
    } while (news.getCompletedContainersStatuses().isEmpty());
    rm.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, String.join(" ", welcome.getQueue(),
        welcome.getApplicationACLs().toString(), "priority " + news.getApplicationPriority(), kept.getNodeId().getHost(),
        kept.getPriority().toString(), state, "" + news.getCompletedContainersStatuses().get(0).getExitStatus()), "");
  }

  private YarnRestart() {}
}
