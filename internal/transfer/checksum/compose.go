package checksum

// A Composer computes the CRC of a whole from the CRCs of its consecutive
// parts. This is Hadoop's COMPOSITE_CRC, which does not depend on the sizes of
// chunks and blocks. Set Type and call Add for each part in order.
type Composer struct {
	Type Type
	Sum  uint32 // of the parts added so far

	// Parts are mostly of one size, so the last shift is kept.
	shiftBytes int64
	shift      uint32
}

// Polynomials over GF(2) are held as the CRC holds them, with x⁰ in the top bit.
const (
	one     = 1 << 31
	oneByte = one >> 8 // x⁸
)

// Add appends a part, given its CRC and its length.
func (c *Composer) Add(sum uint32, lengthBytes int64) {
	if c.shift == 0 || lengthBytes != c.shiftBytes {
		c.shiftBytes, c.shift = lengthBytes, one
		for power, n := uint32(oneByte), lengthBytes; n > 0; power, n = c.multiply(power, power), n>>1 {
			if n&1 == 1 {
				c.shift = c.multiply(c.shift, power)
			}
		}
	}
	c.Sum = c.multiply(c.Sum, c.shift) ^ sum
}

// multiply returns a times b, modulo the CRC's polynomial.
func (c *Composer) multiply(a, b uint32) (product uint32) {
	polynomial := c.Type.polynomial()
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ polynomial&-(b&1)
	}
	return product
}
