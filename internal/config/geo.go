package config

const maxGeoFileSize = 512 << 20

// readGeo reads clients.geo_files. It comes before any condition.
func (c *conditionReader) readGeo(names []value) {
	before := c.report.ErrorCount()
	for _, v := range names {
		path := c.dir.path(c.report, v)
		if path == "" {
			c.geoBroken = true
			continue
		}
		if file := c.dir.read(path, maxGeoFileSize); file.Err != nil {
			c.report.Errorf(v, "cannot read %q: %v", path, file.Err)
		} else if err := c.geo.Add(file.Data); err != nil {
			c.report.Errorf(v, "%q %v", path, err)
		}
	}
	c.geoBroken = c.geoBroken || c.report.ErrorCount() > before
}

// needGeo reports a setting, if it is given, that no database can answer.
func (c *conditionReader) needGeo(v value, answered bool) {
	if v.Given() && !answered && !c.geoBroken {
		c.report.Errorf(v, "%q needs a database that knows this of an address: list one in MaxMind's format in clients.geo_files", v.Text)
	}
}
