version: v2
lint:
  use:
    - STANDARD
breaking:
  use:
    - FILE
  # released.binpb sets none of these options. tests/test_proto_options.py holds their values.
  except:
    - FILE_SAME_CSHARP_NAMESPACE
    - FILE_SAME_GO_PACKAGE
    - FILE_SAME_JAVA_MULTIPLE_FILES
    - FILE_SAME_JAVA_OUTER_CLASSNAME
    - FILE_SAME_JAVA_PACKAGE
