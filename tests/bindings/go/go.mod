module user

go 1.24

require accelplan v0.0.0

replace accelplan => ../../../bindings/go
