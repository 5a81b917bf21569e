package fsck

import (
	"fmt"
	"strconv"
	"strings"
)

type totals struct {
	directories, damagedFiles                  uint64
	files, openFiles                           tally
	blocks, openBlocks                         uint64
	missing, corrupt                           tally // of blocks
	readable                                   uint64
	overReplicated, underReplicated, misplaced uint64
	replicas, wantedReplicas, missingReplicas  uint64
}

func (t *totals) verdict() string {
	if t.damagedFiles > 0 {
		return "CORRUPT"
	}
	return "HEALTHY"
}

// noErasureCoding is the section on a kind of file that Howdah never holds.
const noErasureCoding = `
Erasure Coded Block Groups:
 Total size:	0 B
 Total files:	0
 Total block groups (validated):	0
 Minimally erasure-coded block groups:	0
 Over-erasure-coded block groups:	0
 Under-erasure-coded block groups:	0
 Unsatisfactory placement block groups:	0
 Average block group size:	0.0
 Missing block groups:		0
 Corrupt block groups:		0
 Missing internal blocks:	0
 Blocks queued for replication:	0
`

func (c *check) printTotals(workers, defaultReplication int) {
	t := &c.totals
	c.printf("\nStatus: %s\n Number of data-nodes:\t%d\n Number of racks:\t\t%d\n Total dirs:\t\t\t%d\n Total symlinks:\t\t0\n",
		t.verdict(), workers, c.clusterRacks, t.directories)
	c.printf("\nReplicated Blocks:\n Total size:\t%d B%s\n", t.files.bytes, aside(" (Total open files size: %d B)", t.openFiles.bytes))
	c.printf(" Total files:\t%d%s\n", t.files.count, aside(" (Files currently being written: %d)", t.openFiles.count))
	c.printf(" Total blocks (validated):\t%d", t.blocks)
	if t.blocks > 0 {
		c.printf(" (avg. block size %d B)", t.files.bytes/t.blocks)
	}
	c.printf("%s\n", aside(" (Total open file blocks (not validated): %d)", t.openBlocks))
	if t.damagedFiles > 0 {
		c.printDamage()
	}
	c.printf(" Minimally replicated blocks:\t%s\n", share(t.readable, t.blocks))
	c.printf(" Over-replicated blocks:\t%s\n", share(t.overReplicated, t.blocks))
	c.printf(" Under-replicated blocks:\t%s\n", share(t.underReplicated, t.blocks))
	c.printf(" Mis-replicated blocks:\t\t%s\n", share(t.misplaced, t.blocks))
	c.printf(" Default replication factor:\t%d\n", defaultReplication)
	c.printf(" Average block replication:\t%s\n", quotient(t.replicas, max(t.blocks, 1)))
	c.printf(" Missing blocks:\t\t%d\n Corrupt blocks:\t\t%d\n", t.missing.count, t.corrupt.count)
	wanted := t.wantedReplicas
	if t.replicas == 0 {
		wanted = 0
	}
	c.printf(" Missing replicas:\t\t%s\n Blocks queued for replication:\t0\n%s", share(t.missingReplicas, wanted), noErasureCoding)
}

func (c *check) printDamage() {
	const rule = "  ********************************\n"
	t := &c.totals
	c.printf("%s  UNDER MIN REPL'D BLOCKS:\t%s\n  MINIMAL BLOCK REPLICATION:\t1\n", rule, share(t.missing.count+t.corrupt.count, t.blocks))
	c.printf("  CORRUPT FILES:\t%d\n", t.damagedFiles)
	if t.missing.count > 0 {
		c.printf("  MISSING BLOCKS:\t%d\n  MISSING SIZE:\t\t%d B\n", t.missing.count, t.missing.bytes)
	}
	if t.corrupt.count > 0 {
		c.printf("  CORRUPT BLOCKS: \t%d\n  CORRUPT SIZE:\t\t%d B\n", t.corrupt.count, t.corrupt.bytes)
	}
	c.printf(rule)
}

// aside is empty for a count of zero.
func aside(format string, count uint64) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(format, count)
}

// share gives a count and, if there is a whole, its percentage.
func share(part, whole uint64) string {
	if whole == 0 {
		return fmt.Sprint(part)
	}
	return fmt.Sprintf("%d (%s %%)", part, quotient(100*part, whole))
}

// quotient prints as a Java float does, for values below ten million.
func quotient(a, b uint64) string {
	value := float64(float32(a) / float32(b))
	format := byte('f')
	if value > 0 && value < 1e-3 {
		format = 'E'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(value, format, -1, 32), "E-")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if scientific {
		return digits + "E-" + strings.TrimLeft(exponent, "0")
	}
	return digits
}
