package observed

// Bus is what sysfs says of the NVIDIA devices on the PCI bus.
type Bus struct{}
