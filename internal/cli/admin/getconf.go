package admin

import (
	"fmt"
	"net"
	"strings"

	"github.com/howdah-dev/howdah/internal/conf"
)

// GetConf is "hdfs getconf".
var GetConf = Tool{name: "getconf", failure: 255, commands: []command{
	{"-confKey", "KEY", 1, 1, func(c *call) error { return printSetting(c, c.args[0]) }},
	{"-namenodes", "", 0, 0, withHDFS(func(c *call, nn *nameNode) error {
		hosts := make([]string, len(nn.addresses))
		for i, address := range nn.addresses {
			hosts[i], _, _ = net.SplitHostPort(address)
		}
		c.printf("%s\n", strings.Join(hosts, " "))
		return nil
	})},
	{"-nnRpcAddresses", "", 0, 0, withHDFS(func(c *call, nn *nameNode) error {
		c.printf("%s\n", strings.Join(nn.addresses, "\n"))
		return nil
	})},
	{"-includeFile", "", 0, 0, func(c *call) error { return printSetting(c, "dfs.hosts") }},
	{"-excludeFile", "", 0, 0, func(c *call) error { return printSetting(c, "dfs.hosts.exclude") }},
}}

func printSetting(c *call, key string) error {
	value, found := c.conf.Lookup(key)
	for _, setting := range conf.Settings() {
		if found || setting.Name != key || setting.Default == "" {
			continue
		}
		value, found = setting.Default, true
		// Scripts do sums with a default size, which Apache prints in bytes.
		if bytes, err := conf.ParseSize(value); setting.Type == "size" && err == nil {
			value = fmt.Sprint(bytes)
		}
	}
	if !found {
		fmt.Fprintf(c.stderr, "Configuration %s is missing.\n", key)
		return errSaid
	}
	c.printf("%s\n", value)
	return nil
}
