package harness

import (
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// writeApacheSite writes every setting that differs from Apache's defaults, and
// returns them with the JournalNodes' addresses. docs/performance.md lists them: keep the two in step.
func writeApacheSite(dir string, java *Java, options ApacheOptions) (site map[string]string, journals []string, err error) {
	const anyPort, ownPorts = "127.0.0.1:0", 6
	addresses, err := freeAddresses(ownPorts + options.JournalNodes)
	if err != nil {
		return nil, nil, err
	}
	site = map[string]string{
		"fs.defaultFS":              "hdfs://" + addresses[0],
		"dfs.namenode.http-address": addresses[1],
		"dfs.datanode.address":      anyPort,
		"dfs.datanode.ipc.address":  anyPort,
		"dfs.datanode.http.address": anyPort,

		"yarn.resourcemanager.address":                  addresses[2],
		"yarn.resourcemanager.scheduler.address":        addresses[3],
		"yarn.resourcemanager.resource-tracker.address": addresses[4],
		"yarn.resourcemanager.webapp.address":           addresses[5],
		"yarn.resourcemanager.admin.address":            anyPort,
		"yarn.nodemanager.hostname":                     "127.0.0.1",
		"yarn.nodemanager.bind-host":                    "127.0.0.1",
		"yarn.nodemanager.localizer.address":            anyPort,
		"yarn.nodemanager.webapp.address":               anyPort,
		"mapreduce.shuffle.port":                        "0",
		"yarn.nodemanager.admin-env.JAVA_TOOL_OPTIONS":  strings.Join(java.options(), " "),

		// What a release's files and the set-up guide supply.
		"yarn.scheduler.capacity.root.queues":           "default",
		"yarn.scheduler.capacity.root.default.capacity": "100",
		"yarn.scheduler.capacity.node-locality-delay":   "40",
		"yarn.nodemanager.aux-services":                 "mapreduce_shuffle",
		"mapreduce.framework.name":                      "yarn",
		"mapreduce.application.classpath":               filepath.Join(java.Jars, "*"),
		// No history server runs. Hadoop skips an empty value, but not one that expands to nothing.
		"mapreduce.jobhistory.address": "${env.NO_HISTORY_SERVER:-}",

		// A NodeManager that starts faster than its master would otherwise wait 30 seconds.
		"yarn.resourcemanager.connect.retry-interval.ms": "1000",
		// A JVM reserves more address space than a default container is allowed.
		"yarn.nodemanager.vmem-check-enabled": "false",
		// A developer's disk is often over 90% full, which would take every NodeManager out of service.
		"yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": "100",
	}
	if journals = addresses[ownPorts:]; len(journals) > 0 {
		maps.Copy(site, map[string]string{
			"dfs.namenode.edits.dir":         "qjournal://" + strings.Join(journals, ";") + "/edits",
			"dfs.journalnode.rpc-address":    "${journal.address}",
			"dfs.journalnode.http-address":   anyPort,
			"dfs.journalnode.edits.dir":      "${hadoop.tmp.dir}/edits",
			"dfs.journalnode.enable.sync":    "false",
			"ipc.client.connect.max.retries": "60", // formatting waits for them to start
		})
	}
	maps.Copy(site, options.Settings)

	type property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
	var file struct {
		XMLName    xml.Name   `xml:"configuration"`
		Properties []property `xml:"property"`
	}
	for _, name := range slices.Sorted(maps.Keys(site)) {
		file.Properties = append(file.Properties, property{name, site[name]})
	}
	text, err := xml.MarshalIndent(file, "", "  ")
	if err != nil {
		return nil, nil, err
	}
	// The daemons insist on their web pages' folders, which a release has and the jars lack.
	for _, pages := range []string{"hdfs", "datanode", "journal"} {
		if err := os.MkdirAll(filepath.Join(dir, "webapps", pages), 0o755); err != nil {
			return nil, nil, err
		}
	}
	// Each daemon lays its defaults over core-site.xml, so each part needs its own copy.
	for _, name := range []string{"core-site.xml", "hdfs-site.xml", "yarn-site.xml", "mapred-site.xml", "capacity-scheduler.xml"} {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o644); err != nil {
			return nil, nil, err
		}
	}
	return site, journals, nil
}

// freeAddresses finds unused loopback ports below the kernel's ephemeral range,
// where nothing takes them by chance in the seconds that a JVM needs to start.
func freeAddresses(count int) ([]string, error) {
	const firstPort, ports = 20_000, 12_000
	var free []string
	for _, offset := range rand.Perm(ports) {
		address := fmt.Sprint("127.0.0.1:", firstPort+offset)
		listener, err := net.Listen("tcp", address)
		if err != nil {
			continue
		}
		listener.Close()
		if free = append(free, address); len(free) == count {
			return free, nil
		}
	}
	return nil, errors.New("no free loopback ports")
}
