// Package imports tests which packages of this module may depend on which.
package imports
