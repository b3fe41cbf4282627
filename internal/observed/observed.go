// Package observed defines what one cycle reads from the driver and the host, as plain data.
package observed
