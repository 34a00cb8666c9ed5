import "missing.dsl"; // error
import "{1}.dsl"; // error
constraint may_be_declared_there: UNKNOWN > 0;
