package doctor

func (c *checkup) checkDCGMExporter() {}
